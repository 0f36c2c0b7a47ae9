package label

// columnCodec makes classes of a field's values.
type columnCodec struct{ anyClass }

func (c columnCodec) read(j *job) (*Annotation, error) {
	values, err := c.classify(j)
	return &Annotation{Values: values}, err
}

func (columnCodec) classify(j *job) (*Values, error) {
	read := j.field
	if j.Spec.Per == "word" {
		read = j.wordField
	}
	values, err := read(j.Spec.Field)
	if err != nil {
		return nil, err
	}
	if values.PerWord && j.Spec.Per == "example" {
		return nil, j.errorf("labels whole examples, but its field has a value per word; give one per example")
	}
	return values.renamed(j.Spec.rename, Blank), nil
}

func (columnCodec) decode(j *job, guesses map[string]*Guesses) (*Annotation, error) {
	perWord, err := j.labelsWords()
	return &Annotation{Values: guesses[j.Name].values(j.shownClasses(), perWord)}, err
}

// labelsWords tells a column of words from one of examples. Classes that were
// given and not fitted may be either, so the corpus decides.
func (j *job) labelsWords() (bool, error) {
	switch {
	case j.Spec.Per != "":
		return j.Spec.Per == "word", nil
	case !j.corpus.Has(j.Spec.Field):
		return j.corpus.WordField() != "", nil
	}
	column, err := j.corpus.Column(j.ctx, j.Spec.Field)
	return err == nil && column.PerWord, err
}
