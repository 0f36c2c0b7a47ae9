package corpus

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/intern"
)

// A recordParser validates and indexes one group after another.
type recordParser struct {
	cells   []cell
	keys    intern.Table
	extents []extent
	input   bytes.Buffer
	decoder jsontext.Decoder
}

func (p *recordParser) parse(f *file, g *group, rows []record) (flaws []flaw) {
	p.cells, p.keys = p.cells[:0], intern.Table{}
	_, unclean := f.badText(f.data[rows[g.first].start:rows[g.last-1].end])
	for i := g.first; i < g.last; i++ {
		row, first := &rows[i], len(p.cells)
		text := row.of(f.data)
		at, problem := 0, ""
		if unclean != "" {
			at, problem = f.badText(text)
		}
		switch {
		case problem != "":
		case len(text) > MaxLine:
			problem = tooLong("example", MaxLine)
		case f.format.isDelimited():
			p.extents, problem = f.parseRow(p.extents[:0], text)
			for k, e := range p.extents {
				p.cells = append(p.cells, cell{uint32(k), uint32(e.start), uint32(e.end)})
			}
		case f.format == Text:
			p.cells = append(p.cells, cell{end: uint32(len(text))})
		default:
			at, problem = p.parseJSON(text)
		}
		if problem != "" {
			p.cells, flaws = p.cells[:first], append(flaws, flaw{i, problem})
			row.line += bytes.Count(text[:at], []byte{'\n'})
		}
		row.firstCell, row.afterCell = uint32(first), uint32(len(p.cells))
	}
	g.cells, g.keys = slices.Clone(p.cells), p.keys.Values()
	return flaws
}

// parseJSON takes an object, a string, or a string and an object in a list, as spaCy pairs them.
func (p *recordParser) parseJSON(text []byte) (at int, problem string) {
	p.input = *bytes.NewBuffer(text[:len(text):len(text)]) // the decoder reads this in place
	p.decoder.Reset(&p.input)
	err := p.addMembers()
	if err == nil && !isBlank(text[p.decoder.InputOffset():]) {
		return 0, fmt.Sprintf("%s follows the example; put each on a line of its own, with no comma", fault.Quote(text[p.decoder.InputOffset():]))
	}
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		at, err = min(int(bad.ByteOffset), len(text)), bad.Err
	} else if errors.Is(err, errNoExample) {
		return 0, fmt.Sprintf(`%s is not an example; give objects such as {"text": "..."}`, fault.Quote(text))
	}
	if err != nil && strings.Contains(err.Error(), "max depth") { // jsontext's own limit, which has no name
		return at, "the JSON is nested more than 10000 deep; check that this is the right file and format"
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return 0, fmt.Sprintf("the JSON in %s is cut short; complete it, and in JSON Lines keep each example on one line", fault.Quote(text))
	} else if err != nil {
		return at, fmt.Sprintf("this is not valid JSON at %s (%s); correct it, with double quotes around strings and null for NaN",
			fault.Quote(text[at:]), strings.ToValidUTF8(err.Error(), "?"))
	}
	return 0, ""
}

var (
	errMalformed = errors.New("a record is malformed")
	errNoExample = errors.New("not an example")
	errManyKeys  = errors.New("too many keys") // the whole corpus is then refused, once the keys are merged
)

func (p *recordParser) addMembers() error {
	d := &p.decoder
	if d.PeekKind() == '"' {
		return p.addValue(p.keys.AddString(textNames[0]))
	}
	token, err := d.ReadToken()
	if err != nil {
		return err
	}
	switch token.Kind() {
	case '{':
		for d.PeekKind() != '}' {
			key, err := d.ReadValue()
			if err == nil {
				err = p.addValue(p.keys.Add(unquote(key)))
			}
			if err == nil && p.keys.Len() > MaxFields {
				err = errManyKeys
			}
			if err != nil {
				return err
			}
		}
	case '[':
		for _, wanted := range []jsontext.Kind{'"', '{'} {
			if d.PeekKind() != wanted {
				return errNoExample
			}
			if err := p.addMembers(); err != nil {
				return err
			}
		}
		if d.PeekKind() != ']' {
			return errNoExample
		}
	default:
		return errNoExample
	}
	_, err = d.ReadToken()
	return err
}

func (p *recordParser) addValue(key uint32) error {
	value, err := p.decoder.ReadValue()
	end := uint32(p.decoder.InputOffset())
	p.cells = append(p.cells, cell{key, end - uint32(len(value)), end})
	return err
}
