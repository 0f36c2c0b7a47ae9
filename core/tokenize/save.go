package tokenize

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/batchloom/batchloom/core/internal/safefile"
)

// savedKey is the entry of tokenizer_config.json for what transformers has no key for.
const savedKey = "batchloom"

type savedSettings struct {
	settings
	Model modelFacts `json:"model,omitzero"`
}

// fileName is what a defining file is called in a saved folder.
func (f format) fileName() string {
	switch f {
	case sentencePieceFormat:
		return "tokenizer.model"
	case termsFormat:
		return "terms.json"
	case bytesFormat:
		return configName // There is nothing more to say.
	default:
		return "tokenizer.json"
	}
}

// Save writes the tokenizer to a folder, from which [Load] restores all of it.
// The defining file keeps its format, so its own library reads it too.
func (t *Tokenizer) Save(folder string) error {
	g, err := t.built()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	data, k := t.definingFile(g), keys{}
	path, defining := filepath.Join(folder, configName), filepath.Join(folder, t.recipe.Format.fileName())
	// What another library has saved there about the same tokenizer is kept.
	if old, err := readFile(defining); err == nil && (bytes.Equal(old, data) || bytes.Equal(old, t.recipe.data)) {
		var there keys
		if readJSON(path, &there) == nil {
			maps.Copy(k, there)
		}
	}
	maps.Copy(k, t.recipe.config.Keys)
	t.describeIn(k, g)
	if defining != path {
		err = safefile.WriteBytes(defining, data)
	}
	if err == nil && k.has(templateKey) {
		err = removeTemplateFiles(folder)
	}
	if err != nil {
		return err
	}
	text, err := json.Marshal(k, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return safefile.WriteBytes(path, append(text, '\n'))
}

// removeTemplateFiles removes the chat templates that would overrule the one that is being saved.
func removeTemplateFiles(folder string) error {
	err := os.Remove(filepath.Join(folder, templateName))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return cmp.Or(err, os.RemoveAll(filepath.Join(folder, templateFolder)))
}

// definingFile returns the file as it was read, but with what the configuration changed in a tokenizer.json.
func (t *Tokenizer) definingFile(g *engine) []byte {
	if len(g.amended) == 0 {
		return t.recipe.data
	}
	var out bytes.Buffer
	encoder, rest := jsontext.NewEncoder(&out, jsontext.AllowDuplicateNames(true)), maps.Clone(g.amended)
	write := func(name string, value jsontext.Value) { // all of it has been read as JSON
		_ = encoder.WriteToken(jsontext.String(name))
		_ = encoder.WriteValue(value)
		delete(rest, name)
	}
	_ = encoder.WriteToken(jsontext.BeginObject)
	for name, value := range members(t.recipe.data) {
		if g.amended.has(name) {
			value = g.amended[name]
		}
		write(name, value)
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		write(name, rest[name])
	}
	_ = encoder.WriteToken(jsontext.EndObject)
	return out.Bytes()
}

// describeIn sets the keys by which both this package and transformers get the same tokenizer again.
func (t *Tokenizer) describeIn(k keys, g *engine) {
	k.set(savedKey, savedSettings{t.recipe.settings, t.recipe.config.Model})
	for _, name := range []string{"model_max_length", "auto_map", "tokenizer_class", olderTokensKey} {
		delete(k, name)
	}
	if t.info.MaxLength > 0 {
		k.set("model_max_length", t.info.MaxLength)
	}
	t.nameRolesIn(k, g.config)
	inputs, side := []string{"input_ids", "attention_mask"}, "right"
	if t.traits.TokenTypes {
		inputs = slices.Insert(inputs, 1, "token_type_ids")
	}
	if t.traits.PadLeft {
		side = "left"
	}
	k.set("model_input_names", inputs)
	k.set("padding_side", side)

	listed := map[int32]stage{}
	for _, a := range g.addedTokens {
		listed[a.ID] = stage{"content": a.Content, "single_word": a.SingleWord, "lstrip": a.LStrip, "rstrip": a.RStrip, "normalized": a.Normalized, "special": a.Special}
	}
	k.set("added_tokens_decoder", listed)
	if t.recipe.Format == huggingFaceFormat {
		// Or transformers would go by the model's type, and might lowercase for a cased BERT.
		k.set("tokenizer_class", "PreTrainedTokenizerFast")
	} else if f := families[plainName(t.recipe.Framing)]; f.class != "" {
		k.set("tokenizer_class", f.class)
		for name, value := range map[string]any{"extra_ids": 0, "do_lower_case": false, "legacy": true} {
			if _, heeded := f.defaults[name]; heeded && !k.has(name) {
				k.set(name, value) // a bare model has none of its class's additions
			}
		}
		if t.recipe.Framing == "llama" {
			k.set("add_bos_token", len(t.info.Single.Before) > 0)
			k.set("add_eos_token", len(t.info.Single.After) > 0)
		}
	}
}

// nameRolesIn names each token that has a role, since a class that knew them by heart is not saved.
func (t *Tokenizer) nameRolesIn(k keys, c *config) {
	for key := range k {
		// transformers wants an object marked with its type, and added_tokens_decoder has the options anyway.
		var list []namedToken
		if token := k.token(key); strings.HasSuffix(key, "_token") && token.Content != "" {
			k.set(key, token.Content)
		} else if strings.HasSuffix(key, "_special_tokens") && k[key].Kind() == '[' && json.Unmarshal(k[key], &list) == nil {
			names := make([]string, len(list))
			for i := range list {
				names[i] = list[i].Content
			}
			k.set(key, names)
		}
	}
	name := func(role string, id int32) {
		if piece, ok := t.Piece(id); ok && k.token(role).Content != piece {
			k.set(role, piece)
		}
	}
	nameIfUnnamed := func(role string, id int32) {
		if !k.has(role) {
			name(role, id)
		}
	}
	for _, role := range []string{"bos_token", "eos_token"} {
		if usual, ok := c.family().defaults[role].(string); ok {
			id, _ := t.ID(usual)
			nameIfUnnamed(role, id)
		}
	}
	// BERT's family has a token to classify by and a separator, but none to begin or end a text.
	frame := t.info.Single
	end, _ := t.Piece(t.info.End)
	if end != "[SEP]" || k.has("eos_token") {
		if name("eos_token", t.info.End); len(frame.Before) == 1 {
			nameIfUnnamed("bos_token", frame.Before[0])
		}
	}
	if len(frame.Before) == 1 && len(frame.After) == 1 && t.info.Pair.Turn == 0 {
		nameIfUnnamed("cls_token", frame.Before[0])
		nameIfUnnamed("sep_token", frame.After[0])
	}
	name("pad_token", t.info.Pad)
	name("unk_token", t.info.Unknown)
	name("mask_token", t.info.Mask)
}
