package tokenize

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// This file makes the changes to a defining file that its configuration asks for.

// withTokens returns a file's added tokens, and after them those of the configuration.
func (c *config) withTokens(own []addedToken, v *vocabulary) []addedToken {
	tokens := slices.Concat(own, byID(c.Listed))
	added := map[string]addedToken{}
	for _, token := range tokens {
		added[token.Content] = token
	}
	for _, token := range byID(c.Older) {
		if old, ok := added[token.Content]; !ok || token.Special && !old.Special {
			tokens, added[token.Content] = append(tokens, token), token
		}
	}
	for _, token := range c.Keys.namedTokens() {
		if _, ok := added[token.Content]; !ok && (!c.Settled || v.id([]byte(token.Content)) < 0) {
			tokens, added[token.Content] = append(tokens, token), token
		}
	}
	return tokens
}

// A stage is one of a tokenizer.json's components, with all its fields.
type stage = map[string]any

// amendStages applies the configuration's flags. Only a model's own class heeds them.
func (c *config) amendStages(file *tokenizerFile) {
	kind := c.kind()
	if kind == "" {
		return
	}
	flag := func(s stage, field string, value *bool) {
		if value != nil {
			s[field] = *value
		}
	}
	withoutPrefix := c.PrefixSpace != nil && !*c.PrefixSpace && !slices.Contains([]string{"t5", "debertav2"}, kind)
	ownsCasing := c.Lowercase != nil && slices.Contains([]string{"albert", "debertav2", "fnet", "rembert", "xlnet"}, kind)
	if c.Lowercase != nil || c.StripAccents != nil || c.ChineseChars != nil || withoutPrefix {
		amend(&file.Normalizer, "normalizers", func(stages []stage) []stage {
			for _, s := range stages {
				if s["type"] == "BertNormalizer" {
					flag(s, "lowercase", c.Lowercase)
					flag(s, "strip_accents", c.StripAccents)
					flag(s, "handle_chinese_chars", c.ChineseChars)
				}
			}
			if ownsCasing && *c.Lowercase && !slices.ContainsFunc(stages, func(s stage) bool { return s["type"] == "Lowercase" }) {
				stages = slices.Insert(stages, 0, stage{"type": "Lowercase"})
			}
			return slices.DeleteFunc(stages, func(s stage) bool {
				return s["type"] == "Lowercase" && ownsCasing && !*c.Lowercase || s["type"] == "Prepend" && withoutPrefix
			})
		})
	}
	if c.PrefixSpace == nil {
		return
	}
	prefix := func(stages []stage) []stage {
		for _, s := range stages {
			switch {
			case s["type"] == "ByteLevel", s["type"] == "RobertaProcessing":
				flag(s, "add_prefix_space", c.PrefixSpace)
			case s["type"] == "Metaspace" && withoutPrefix:
				s["prepend_scheme"] = string(prependNever)
				delete(s, "add_prefix_space")
			}
		}
		return stages
	}
	// Llama's class heeds the flag only where the file has SentencePiece's marks.
	if kind != "llama" || bytes.Contains(file.PreTokenizer, []byte("Metaspace")) {
		amend(&file.PreTokenizer, "pretokenizers", prefix)
	}
	if bytes.Contains(file.PostProcessor, []byte("RobertaProcessing")) {
		amend(&file.PostProcessor, "processors", prefix)
	}
}

// amend changes the stages in a part of the file. list is the key under which a Sequence has them.
// The part keeps its bytes if nothing changes, or if it is damaged, which reading it will report.
func amend(part *jsontext.Value, list string, change func([]stage) []stage) {
	var whole stage
	if bytes.Count(*part, []byte{','}) > maxValues || json.Unmarshal(*part, &whole) != nil || whole == nil {
		return
	}
	stages := []stage{whole}
	if inner, isSequence := whole[list].([]any); isSequence {
		stages = nil
		for _, s := range inner {
			if s, ok := s.(stage); ok {
				stages = append(stages, s)
			}
		}
	}
	spell := func(stages []stage) jsontext.Value {
		var value any = stage{"type": "Sequence", list: stages}
		if len(stages) == 1 {
			value = stages[0]
		}
		text, _ := json.Marshal(value, json.Deterministic(true)) // it came from JSON
		return text
	}
	if before, after := spell(stages), spell(change(stages)); !bytes.Equal(before, after) {
		*part = after
	}
}

// amendSentencePiece adds the stages that a model's class puts before its own normalizer.
func (g *engine) amendSentencePiece(c *config, n *sentencePieceNormalizer) error {
	if c.SplitsPunct {
		return unsupported("setting", "split_by_punct")
	}
	var stages []component
	if c.kind() == "albert" && c.KeepAccents != nil {
		for _, quotes := range []string{"``", "''"} {
			stages = append(stages, component{Type: "Replace", Pattern: patternFile{String: quotes}, Content: `"`})
		}
		if !*c.KeepAccents {
			stages = append(stages, component{Type: "NFKD"}, component{Type: "StripAccents"})
		}
	}
	if (c.kind() == "albert" || c.kind() == "debertav2") && c.Lowercase != nil && *c.Lowercase {
		stages = append(stages, component{Type: "Lowercase"})
	}
	for i := range stages {
		if err := g.addNormalizer(&stages[i]); err != nil {
			return err
		}
	}
	if !orTrue(c.PrefixSpace) && c.kind() != "t5" && c.kind() != "debertav2" {
		n.addsPrefix = false
	}
	n.prefixesOnce = c.family().framing == "llama" && !orTrue(c.Legacy) || c.kind() == "debertav2" && !orTrue(c.PrefixSpace)
	return nil
}

// sentencePieceTokens lists what is matched whole beside a model. A bare one matches nothing.
func (c *config) sentencePieceTokens(m *modelProto, v *vocabulary) (tokens []addedToken) {
	for _, p := range m.pieces {
		if p.kind == controlPiece && len(c.Keys) > 0 && !c.Settled {
			tokens = append(tokens, addedToken{Content: string(p.text), Special: true})
		}
	}
	for i := c.Sentinels - 1; i >= 0; i-- {
		tokens = append(tokens, addedToken{Content: fmt.Sprintf("<extra_id_%d>", i), Special: true})
	}
	tokens = c.withTokens(tokens, v)
	for i := range tokens {
		tokens[i].Normalized = false // the model's normalizer would mark it as the start of a word
	}
	return tokens
}

// members yields the names and values of a JSON object in their order.
func members(object []byte) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		decoder := jsontext.NewDecoder(bytes.NewBuffer(object), jsontext.AllowDuplicateNames(true))
		_, err := decoder.ReadToken()
		for err == nil && decoder.PeekKind() == '"' {
			token, _ := decoder.ReadToken()
			name := token.String()
			var value jsontext.Value
			if value, err = decoder.ReadValue(); err == nil && !yield(name, value) {
				return
			}
		}
	}
}
