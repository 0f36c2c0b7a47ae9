package label

import (
	"math"
	"strconv"
	"strings"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// numberCodec gives each example a number, and has no classes.
type numberCodec struct{}

func (numberCodec) accepts(*Spec, string) bool { return false }

func (c numberCodec) classify(j *job) (*Values, error) {
	_, err := c.read(j)
	return &Values{}, err
}

func (numberCodec) read(j *job) (*Annotation, error) { return j.readNumbers(false) }

// readNumbers refuses what is no finite number. If they are optional, _ is NaN.
func (j *job) readNumbers(optional bool) (*Annotation, error) {
	values, err := j.field(j.Spec.Field)
	if err != nil {
		return nil, err
	}
	if values.PerWord {
		return nil, j.errorf("needs one number per example, but %s has a value per word; name another field", fault.Quote(j.Spec.Field))
	}
	names, numbers := values.Shown(), make([]float32, len(values.Codes))
	for i, code := range values.Codes {
		number, err := strconv.ParseFloat(strings.TrimSpace(names[code]), 32)
		if optional && names[code] == "_" {
			number = math.NaN()
		} else if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, j.corpus.Locate(i).Errorf("%s in %s is not a finite number; write one such as 3.5",
				fault.Quote(names[code]), fault.Quote(j.Spec.Field))
		}
		numbers[i] = float32(number)
	}
	return &Annotation{Numbers: numbers}, nil
}

func (j *job) encodeNumbers() ([]Target, error) {
	gold, err := numberCodec{}.read(j)
	if err != nil {
		return nil, err
	}
	return []Target{{Key: Key{j.Name, Number}, Values: mem.Cast[int32](gold.Numbers)}}, nil
}

func (numberCodec) decode(j *job, guesses map[string]*Guesses) (*Annotation, error) {
	numbers := append([]float32{}, guesses[j.Name].Scores...)
	for i, code := range guesses[j.Name].Codes {
		if code == 0 {
			numbers[i] = float32(math.NaN())
		}
	}
	return &Annotation{Numbers: numbers}, nil
}
