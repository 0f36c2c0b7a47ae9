package tokenize

import (
	"cmp"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
)

// modelFacts are what a model's own config.json says about the input that it takes.
type modelFacts struct {
	Type         string `json:"model_type,omitzero"`
	PadID        *int32 `json:"pad_token_id,omitzero"`
	Positions    int    `json:"max_position_embeddings,omitzero"`
	OldPositions int    `json:"n_positions,omitzero"`
	TokenTypes   int    `json:"type_vocab_size,omitzero"`

	Boundaries Boundaries `json:"batchloom_boundaries,omitzero"`
}

// Boundaries is how a model can be told where one packed example ends and the next begins.
type Boundaries string

// The ways. Without a config.json, a model is taken to go by positions.
const (
	ByPositions Boundaries = ""
	BySequence  Boundaries = "seq_idx" // some layers carry a state from piece to piece
	ByNothing   Boundaries = "none"
)

func readModelFacts(path string) (modelFacts, error) {
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return modelFacts{}, nil
	} else if err != nil {
		return modelFacts{}, err
	}
	m, err := parseModelFacts(data)
	return m, at(path, err)
}

func parseModelFacts(data []byte) (m modelFacts, err error) {
	// Python writes these two, though JSON has no such numbers. None that is read here is one.
	data = []byte(strings.NewReplacer("Infinity", "0", "NaN", "0").Replace(string(data)))
	var all, text keys
	if err := cmp.Or(unmarshal(data, &m), unmarshal(data, &all)); err != nil {
		return m, err
	}
	_ = json.Unmarshal(all["text_config"], &text) // only a model that also sees or hears has one
	switch {
	case slices.Contains(unbounded, plainName(m.Type)), string(all["alibi"]) == "true", string(all["is_encoder_decoder"]) == "true":
		m.Boundaries = ByNothing
	case stateWords().MatchString(m.Type), all.describeState(), text.describeState():
		m.Boundaries = BySequence
	}
	return m, nil
}

// unbounded lists the causal models that ignore position_ids, and have no key that says so.
var unbounded = []string{"bloom", "mpt", "mamba", "mamba2", "falconmamba", "rwkv", "xlstm", "recurrentgemma", "openaigpt", "xlnet", "cpmant"}

// stateWords finds the names of state-space, convolutional and linear-attention layers.
var stateWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`amba|(^|_)(ssm|lru)_|conv_(kernel|L_cache)|"(conv|hybrid|recurrent|linear_attention|\w*compressed\w*)"`)
})

// describeState reports whether a model's keys, or its list of layers, speak of such a layer.
func (k keys) describeState() bool {
	for name := range k {
		if stateWords().MatchString(name) {
			return true
		}
	}
	return stateWords().Match(k["layer_types"])
}

// countsFromPadding reports whether a kind of model's positions begin after its pad id.
func countsFromPadding(name string) bool {
	return strings.Contains(name, "roberta") || slices.Contains([]string{
		"camembert", "mpnet", "longformer", "luke", "data2vectext", "ibert", "xmod", "esm", "markuplm", "layoutlmv3",
	}, name)
}
