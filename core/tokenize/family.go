package tokenize

import (
	"cmp"
	"slices"
	"strings"
)

// A family is what one of the tokenizer classes of transformers adds to a bare vocabulary.
// A tokenizer.json says nearly all of that itself, so it loads whatever its class.
type family struct {
	file     string         // the vocabulary that it can be built from
	framing  string         // for a SentencePiece model
	class    string         // under which transformers reads such a model
	defaults map[string]any // for the keys that a folder leaves out
}

func roles(bos, eos, unk, sep, pad, cls, mask string, more ...any) map[string]any {
	defaults := map[string]any{}
	for i, token := range []string{bos, eos, unk, sep, pad, cls, mask} {
		if token != "" {
			defaults[roleKeys[i]] = token
		}
	}
	for ; len(more) > 0; more = more[2:] {
		defaults[more[0].(string)] = more[1]
	}
	return defaults
}

const endOfText = "<|endoftext|>"

var (
	bert    = family{file: wordListName}
	gpt2    = family{file: byteVocabularyName, defaults: roles(endOfText, endOfText, endOfText, "", "", "", "")}
	roberta = family{file: byteVocabularyName, defaults: roles("<s>", "</s>", "<unk>", "</s>", "<pad>", "<s>", "<mask>")}
	qwen2   = family{file: byteVocabularyName, defaults: roles("", endOfText, endOfText, "", endOfText, "", "")}
	t5      = family{framing: "t5", class: "T5Tokenizer", defaults: roles("", "</s>", "<unk>", "", "<pad>", "", "", "extra_ids", 100)}
	llama   = family{framing: "llama", class: "LlamaTokenizer", defaults: roles("<s>", "</s>", "<unk>", "", "", "", "", "legacy", false)}
)

// families has each under the name of its class, and of the model types that use the class.
var families = map[string]family{
	"bert": bert, "distilbert": bert, "electra": bert, "convbert": bert, "mobilebert": bert, "squeezebert": bert, "mpnet": bert,
	"megatronbert": bert, "nomicbert": bert, "ernie": bert, "layoutlm": bert, "lxmert": bert, "nezha": bert, "realm": bert, "retribert": bert,
	"dpr": bert, "dprquestionencoder": bert, "dprcontextencoder": bert, "dprreader": bert,

	"gpt2": gpt2, "gptneo": gpt2, "gptj": gpt2, "gptbigcode": gpt2, "opt": gpt2, "phi": gpt2, "starcoder2": gpt2, "codegen": gpt2,
	"roberta": roberta, "bart": roberta, "longformer": roberta, "led": roberta, "data2vectext": roberta,
	"qwen2": qwen2, "qwen2moe": qwen2, "qwen3": qwen2, "qwen3moe": qwen2,
	"deberta": {file: byteVocabularyName, defaults: roles("[CLS]", "[SEP]", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]")},

	"t5": t5, "mt5": t5, "llama": llama, "mistral": llama,
	"albert": {
		framing: "albert", class: "AlbertTokenizer",
		defaults: roles("[CLS]", "[SEP]", "<unk>", "[SEP]", "<pad>", "[CLS]", "[MASK]", "do_lower_case", true, "keep_accents", false),
	},
	"debertav2":  {framing: "deberta-v2", class: "DebertaV2Tokenizer", defaults: roles("[CLS]", "[SEP]", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]")},
	"xlmroberta": {framing: xlmRobertaFraming, class: "XLMRobertaTokenizer", defaults: roberta.defaults},
}

// plainName spells a class or a model type in lower case and without dashes.
func plainName(name string) string { return dashes.Replace(strings.ToLower(name)) }

var dashes = strings.NewReplacer("-", "", "_", "")

// className names the tokenizer's class. It is empty for the one that takes a tokenizer.json as it is.
func (c *config) className() string {
	class := strings.TrimSuffix(strings.TrimSuffix(c.Class, "Fast"), "Tokenizer")
	if class == "PreTrained" || class == "TokenizersBackend" {
		return ""
	}
	return plainName(class)
}

// kind names the class that transformers chooses, which goes by the model's type if none is given.
func (c *config) kind() string {
	if c.Class != "" {
		return c.className()
	}
	return plainName(c.Model.Type)
}

func (c *config) family() family { return families[c.kind()] }

// checkKind refuses a class whose own code does what the defining file does not say.
func (c *config) checkKind(file string) error {
	kind := c.kind()
	isList := file == wordListName || file == byteVocabularyName
	if kind == "bertjapanese" || kind == "roformer" || isList && kind != "" && c.family().file != file {
		return damagedf("the tokenizer is a %s, which divides text in a way that %s does not describe; use a tokenizer.json of a supported kind",
			cmp.Or(c.Class, c.Model.Type), file)
	}
	return nil
}

// Traits is what a tokenizer's files say about the batches that its model takes.
type Traits struct {
	PadLeft    bool       `json:"pad_left,omitzero"`
	TokenTypes bool       `json:"token_types,omitzero"` // whether a pair comes with token_type_ids
	Model      string     `json:"model,omitzero"`       // its type, if known
	Boundaries Boundaries `json:"boundaries,omitzero"`
}

func (c *config) traits(f format, pair *Frame, storedLeft bool) Traits {
	t := Traits{Model: c.Model.Type, Boundaries: c.Model.Boundaries, PadLeft: c.PaddingSide == "left"}
	if c.PaddingSide == "" {
		// Without a class, a Llama gets the plain one, which pads on the right.
		t.PadLeft = storedLeft || slices.ContainsFunc([]string{"gemma", "cohere", "xlnet"}, func(name string) bool { return strings.Contains(c.kind(), name) }) ||
			strings.HasSuffix(c.className(), "llama")
	}
	switch {
	case c.InputNames != nil:
		t.TokenTypes = slices.Contains(c.InputNames, "token_type_ids")
	case f == termsFormat || f == bytesFormat:
		t.TokenTypes = true // nothing else tells their two texts apart
	case c.className() == "distilbert", c.Class != "" && c.className() == "" && !c.Settled && c.Model.TokenTypes < 2:
	default:
		// Models that embed types also mark the end of a pair. Causal ones have types only by default.
		t.TokenTypes = len(pair.After) > 0 && pair.Types != [5]int32{}
	}
	return t
}
