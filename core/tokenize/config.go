package tokenize

import (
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

	"github.com/batchloom/batchloom/core/internal/smallfile"
)

// The files that transformers keeps beside a tokenizer.
const (
	configName     = "tokenizer_config.json"
	templateName   = "chat_template.jinja"
	templateFolder = "additional_chat_templates"
)

// A configuration is what the files beside a tokenizer say. It is kept whole, so that
// saving loses nothing, not even the keys that mean nothing here.
type configuration struct {
	Keys keys `json:"keys,omitempty"` // of one tokenizer_config.json that says it all

	// Settled says that the defining file was written from the finished tokenizer,
	// so a token does not become special by being named.
	Settled bool `json:"settled,omitzero"`

	Model modelFacts `json:"model,omitzero"`
}

type keys map[string]jsontext.Value

func (k keys) has(name string) bool { return len(k[name]) > 0 && k[name].Kind() != 'n' }

// set takes only values that JSON can hold.
func (k keys) set(name string, value any) { k[name], _ = json.Marshal(value, json.Deterministic(true)) }

// token returns the token that a key names. It has no content if the key names none.
func (k keys) token(name string) addedToken {
	var token namedToken
	_ = json.Unmarshal(k[name], &token) // add_bos_token and its like are flags
	return addedToken(token)
}

// A namedToken is a special token, written as a string or as an object with options.
type namedToken addedToken

// UnmarshalJSON takes both spellings.
func (t *namedToken) UnmarshalJSON(data []byte) error {
	into := any(&t.Content)
	if jsontext.Value(data).Kind() == '{' {
		into = (*addedToken)(t)
	}
	err := json.Unmarshal(data, into)
	t.Special = true
	return err
}

// A listedToken is an entry of added_tokens_decoder.
type listedToken addedToken

// UnmarshalJSON normalizes a token that is not special, unless it says otherwise.
func (t *listedToken) UnmarshalJSON(data []byte) error {
	var given struct {
		Normalized *bool `json:"normalized"`
	}
	err := cmp.Or(json.Unmarshal(data, (*addedToken)(t)), json.Unmarshal(data, &given))
	if given.Normalized == nil {
		t.Normalized = !t.Special
	}
	return err
}

// A config is a configuration with the keys that bear on encoding read.
type config struct {
	configuration `json:"-"`

	Class          string   `json:"tokenizer_class"`
	ModelMaxLength float64  `json:"model_max_length"`
	InputNames     []string `json:"model_input_names"`
	PaddingSide    string   `json:"padding_side"`

	Listed        map[int]listedToken `json:"added_tokens_decoder"`
	Older         map[int]listedToken `json:"batchloom_added_tokens"`
	Sentinels     int                 `json:"extra_ids"`
	SplitsSpecial bool                `json:"split_special_tokens"`

	Lowercase    *bool `json:"do_lower_case"`
	StripAccents *bool `json:"strip_accents"`
	KeepAccents  *bool `json:"keep_accents"`
	ChineseChars *bool `json:"tokenize_chinese_chars"`
	PrefixSpace  *bool `json:"add_prefix_space"`
	AddBOS       *bool `json:"add_bos_token"`
	AddEOS       *bool `json:"add_eos_token"`
	Legacy       *bool `json:"legacy"`
	SplitsPunct  bool  `json:"split_by_punct"`
}

const maxSentinels = 1 << 16

func (f configuration) parse() (*config, error) {
	c := &config{configuration: f}
	data, err := json.Marshal(f.Keys)
	if err == nil {
		err = json.Unmarshal(data, c)
	}
	switch {
	case err != nil:
		return nil, damagedf("a setting has the wrong kind of value (%.200q); correct it", err.Error())
	case c.Sentinels > maxSentinels:
		return nil, damagedf("extra_ids is over %d; lower it", maxSentinels)
	}
	return c, nil
}

// roleKeys name the tokens with a role, in the order in which transformers adds those that are new.
var roleKeys = []string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}

// namedTokens lists the special tokens that the keys name.
func (k keys) namedTokens() (tokens []addedToken) {
	names := slices.Clone(roleKeys)
	for _, name := range slices.Sorted(maps.Keys(k)) {
		if strings.HasSuffix(name, "_token") && !slices.Contains(roleKeys, name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		tokens = append(tokens, k.token(name))
	}
	for _, name := range []string{"extra_special_tokens", "additional_special_tokens"} {
		var list []namedToken
		if k[name].Kind() == '{' {
			for _, value := range members(k[name]) {
				tokens = append(tokens, keys{"": value}.token(""))
			}
		} else if json.Unmarshal(k[name], &list) == nil && len(list) > 0 {
			for _, token := range list {
				tokens = append(tokens, addedToken(token))
			}
			break // the second name is the older one, and yields to the first
		}
	}
	return slices.DeleteFunc(tokens, func(t addedToken) bool { return t.Content == "" })
}

// byID lists tokens in the order of their ids.
func byID(listed map[int]listedToken) (tokens []addedToken) {
	for _, id := range slices.Sorted(maps.Keys(listed)) {
		token := addedToken(listed[id])
		token.ID = int32(id)
		tokens = append(tokens, token)
	}
	return tokens
}

// readJSON reads a file that need not be there.
func readJSON(path string, into any) error {
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = unmarshal(data, into)
	}
	return at(path, err)
}

// readConfiguration merges a folder's files as transformers does. saved is nil unless [Tokenizer.Save] wrote them.
func readConfiguration(folder string) (f configuration, saved *settings, err error) {
	path := filepath.Join(folder, configName)
	if err := readJSON(path, &f.Keys); err != nil {
		return f, nil, err
	}
	if f.Keys == nil {
		f.Keys = keys{}
	}
	if f.Model, err = readModelFacts(filepath.Join(folder, "config.json")); err != nil {
		return f, nil, err
	}
	if f.Settled = f.Keys.has(savedKey); f.Settled {
		own := savedSettings{Model: f.Model}
		if err := unmarshal(f.Keys[savedKey], &own); err != nil {
			return f, nil, at(path, damagedf("the entry %s is damaged; save the tokenizer again", savedKey))
		}
		saved, f.Model = &own.settings, own.Model
		delete(f.Keys, savedKey)
	} else if !f.Keys.has("added_tokens_decoder") {
		if err := f.Keys.mergeOlderFiles(folder); err != nil {
			return f, nil, err
		}
	}
	return f, saved, f.Keys.mergeTemplates(folder)
}

// mergeOlderFiles adds what was kept in files of its own before added_tokens_decoder.
func (k keys) mergeOlderFiles(folder string) error {
	var special keys
	var added map[string]int
	if err := cmp.Or(readJSON(filepath.Join(folder, "special_tokens_map.json"), &special), readJSON(filepath.Join(folder, "added_tokens.json"), &added)); err != nil {
		return err
	}
	maps.Copy(k, special)
	isNamed := map[string]bool{}
	for _, token := range k.namedTokens() {
		isNamed[token.Content] = true
	}
	listed := map[int]addedToken{}
	for content, id := range added {
		listed[id] = addedToken{Content: content, Special: isNamed[content], Normalized: !isNamed[content]}
	}
	if len(listed) > 0 {
		k.set(olderTokensKey, listed)
	}
	return nil
}

// olderTokensKey holds the tokens of added_tokens.json. They have no options, and so yield to those of a tokenizer.json.
const olderTokensKey = "batchloom_added_tokens"

// A namedTemplate is one of a model's several chat templates.
type namedTemplate struct {
	Name     string `json:"name"`
	Template string `json:"template"`
}

// mergeTemplates takes the chat templates that have files of their own, which overrule the key.
func (k keys) mergeTemplates(folder string) error {
	paths := []string{filepath.Join(folder, templateName)}
	others, _ := os.ReadDir(filepath.Join(folder, templateFolder)) // few models have any
	for _, other := range others {
		if filepath.Ext(other.Name()) == ".jinja" {
			paths = append(paths, filepath.Join(folder, templateFolder, other.Name()))
		}
	}
	var templates []namedTemplate
	for i, path := range paths {
		text, err := smallfile.Read(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		name := strings.TrimSuffix(filepath.Base(path), ".jinja")
		if i == 0 {
			name = defaultTemplate
		}
		templates = append(templates, namedTemplate{name, strings.ToValidUTF8(smallfile.Text(text), "\uFFFD")})
	}
	if len(templates) == 1 && templates[0].Name == defaultTemplate {
		k.set(templateKey, templates[0].Template)
	} else if len(templates) > 0 {
		k.set(templateKey, templates)
	}
	return nil
}

const templateKey, defaultTemplate = "chat_template", "default"

// settings returns what the configuration settles for a defining file.
func (c *config) settings(f format) settings {
	s := newSettings(f)
	names := func(roles ...string) (list []string) {
		for _, role := range roles {
			if token := c.Keys.token(role); token.Content != "" {
				list = append(list, token.Content)
			}
		}
		return list
	}
	s.Pad, s.Unknown, s.Mask, s.End = names("pad_token"), names("unk_token"), names("mask_token"), names("eos_token", "sep_token")
	if c.Model.PadID != nil {
		s.PadID = *c.Model.PadID
	}
	name, first := cmp.Or(plainName(c.Model.Type), c.className()), 0
	if countsFromPadding(name) {
		first = int(max(s.PadID, 1)) + 1
	}
	if name != "" {
		s.FirstPosition = &first
	}
	s.MaxLength = max(0, cmp.Or(c.Model.Positions, c.Model.OldPositions)-first)
	if limit := c.limit(); limit > 0 && (c.Model.Positions == 0 || limit < s.MaxLength) {
		s.MaxLength = limit
	}
	if f == sentencePieceFormat && name != "" {
		s.Framing = cmp.Or(c.family().framing, families[name].framing, name)
		s.Fairseq = s.Framing == xlmRobertaFraming
	}
	return s
}

// limit returns model_max_length, or 0 for the huge number that stands for none.
func (c *config) limit() int {
	if 0 < c.ModelMaxLength && c.ModelMaxLength < 1e9 {
		return int(c.ModelMaxLength)
	}
	return 0
}
