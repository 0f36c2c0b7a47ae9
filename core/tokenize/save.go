package tokenize

import (
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/batchloom/batchloom/core/internal/safefile"
)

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
// The defining file is written as it was read, so its own library reads it too.
func (t *Tokenizer) Save(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	configuration := map[string]any{}
	if t.recipe.Format == huggingFaceFormat {
		// Or transformers would go by the model's type, and might lowercase for a cased BERT.
		configuration["tokenizer_class"] = "PreTrainedTokenizerFast"
	}
	path, defining := filepath.Join(folder, configName), filepath.Join(folder, t.recipe.Format.fileName())
	// What another library has saved about the same tokenizer, such as a chat template, is kept.
	if old, err := readFile(defining); err == nil && string(old) == string(t.recipe.data) {
		var fields map[string]jsontext.Value
		if data, err := readFile(path); err == nil && unmarshal(data, &fields) == nil {
			for key, value := range fields {
				configuration[key] = value
			}
		}
	}
	configuration["batchloom"] = t.recipe.settings
	if delete(configuration, "model_max_length"); t.info.MaxLength > 0 {
		configuration["model_max_length"] = t.info.MaxLength
	}
	for key, id := range map[string]int32{"pad_token": t.info.Pad, "unk_token": t.info.Unknown, "mask_token": t.info.Mask, "eos_token": t.info.End} {
		if piece, ok := t.Piece(id); ok {
			configuration[key] = piece
		}
	}
	data, err := json.Marshal(configuration, json.Deterministic(true), jsontext.WithIndent("  "))
	if err == nil && defining != path {
		err = safefile.WriteBytes(defining, t.recipe.data)
	}
	if err != nil {
		return err
	}
	return safefile.WriteBytes(path, append(data, '\n'))
}
