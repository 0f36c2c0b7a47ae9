package corpus

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/intern"
	"github.com/batchloom/batchloom/core/internal/mem"
	"github.com/batchloom/batchloom/core/work"
)

// MaxFields is the most columns that a table may have, or keys that JSON objects may have among them.
const MaxFields = 10_000

// records is a list of files with an example in each record: a JSON value, a table's
// row or a piece of plain text. It keeps their bytes, and an index of where the cells are.
type records struct {
	files  []file
	rows   []record
	groups []group
	keys   []string       // JSON: those of every record
	places map[string]int // where each field is likely to be among a group's
}

type record struct {
	extent               // in its file's data
	line                 int
	group                uint32
	firstCell, afterCell uint32 // among its group's; it has none if it is malformed
}

// A group is a run of records in one file: the unit of parallel work.
type group struct {
	file        int
	first, last int // its rows, from and to
	cells       []cell
	keys        []string // JSON: what the cells' keys stand for
}

// A cell's offsets count from the start of its record.
type cell struct{ key, start, end uint32 }

// parse validates and indexes every record, and returns the flaws of the malformed ones.
// Unless those are to be skipped, it keeps no group after the first one's.
func (r *records) parse(ctx context.Context, skipMalformed bool) ([]flaw, error) {
	progress := work.Begin(ctx, textSize(r.files))
	defer progress.End()
	var around []flaw
	for i := range r.files {
		flaws, err := r.addFile(ctx, i)
		if err != nil {
			return nil, err
		}
		around = append(around, flaws...)
	}
	flaws := make([][]flaw, len(r.groups))
	parsers := make([]recordParser, work.Workers(len(r.groups)))
	err := work.Each(ctx, len(r.groups), func(worker, i int) error {
		g := &r.groups[i]
		flaws[i] = parsers[worker].parse(&r.files[g.file], g, r.rows)
		if progress.Advance(r.rows[g.last-1].end - r.rows[g.first].start); flaws[i] != nil && !skipMalformed {
			return errMalformed
		}
		return nil
	})
	if errors.Is(err, errMalformed) {
		groups := 1 + slices.IndexFunc(flaws, func(found []flaw) bool { return found != nil })
		r.groups, flaws, r.rows = r.groups[:groups], flaws[:groups], r.rows[:r.groups[groups-1].last]
	} else if err != nil {
		return nil, err
	}

	var keys intern.Table
	for _, key := range r.keys {
		keys.AddString(key)
	}
	for _, g := range r.groups {
		for _, key := range g.keys {
			if keys.AddString(key) >= MaxFields {
				return nil, r.locate(g.first).Errorf("the objects have more than %d different keys; give a list of examples, or one on each line", MaxFields)
			}
		}
	}
	r.keys, r.places = keys.Values(), map[string]int{}
	for _, names := range [][]string{r.keys, r.files[0].columns} {
		for k, name := range names {
			r.places[name] = k
		}
	}
	return mergeFlaws(slices.Concat(flaws...), around), nil
}

// addFile finds a file's records, and cuts them into groups.
func (r *records) addFile(ctx context.Context, index int) (flaws []flaw, err error) {
	f := &r.files[index]
	r.rows = slices.Grow(r.rows, min(bytes.Count(f.data, []byte{'\n'})+1, len(f.data)/32))
	if f.array && f.body > 0 && isBlank(f.data[f.body:]) {
		return nil, fault.Position{Path: f.path, Line: 1}.Errorf(cutShort)
	}
	line, counted, groupEnd := f.linesBefore+1, 0, -1
	for at := f.body; at < len(f.data) && ctx.Err() == nil; {
		found := f.frame(f.data, at)
		if at = found.next; found.blank {
			continue
		}
		line, counted = line+bytes.Count(f.data[counted:found.start], []byte{'\n'}), found.start
		if found.start > groupEnd {
			r.groups, groupEnd = append(r.groups, group{file: index, first: len(r.rows)}), found.start+partSize/2
		}
		if found.problem != "" && (found.problem != cutShort || !f.continues) {
			flaws = append(flaws, flaw{len(r.rows), found.problem})
		}
		if len(r.rows) == cap(r.rows) {
			r.rows = append(mem.Make[record](2 * len(r.rows))[:0], r.rows...) // a failure of append's own would be fatal
		}
		r.rows = append(r.rows, record{extent: found.extent, line: line, group: uint32(len(r.groups) - 1)})
		r.groups[len(r.groups)-1].last = len(r.rows)
	}
	return flaws, ctx.Err()
}

func (r *records) isJSON() bool { return r.files[0].format.family() == JSON }

// fields lists the keys that any JSON record has, or the columns that every table has.
func (r *records) fields() []string {
	if r.isJSON() {
		return slices.Clone(r.keys)
	}
	names := slices.DeleteFunc(slices.Clone(r.files[0].columns), func(name string) bool { return name == "" })
	for _, f := range r.files {
		if !slices.Equal(f.columns, r.files[0].columns) {
			names = slices.DeleteFunc(names, func(name string) bool { return firstOf(f.columns, name) == "" })
		}
	}
	return names
}

// has grants any field to files that are empty, and so cannot name theirs.
func (r *records) has(name string) bool {
	fields := r.fields()
	return slices.Contains(fields, name) || len(r.rows) == 0 && len(fields) == 0
}

func (r *records) locate(row int) fault.Position {
	return fault.Position{Path: r.fileOf(row).path, Line: r.rows[row].line}
}

func (r *records) fileOf(row int) *file { return &r.files[r.groups[r.rows[row].group].file] }

// finder returns a function that finds a field's cell in a row, as a range of its file's data.
func (r *records) finder(name string) func(row int) (e extent, found bool) {
	keys, key := make([]uint32, len(r.groups)), r.places[name]
	for i, g := range r.groups {
		names, own := g.keys, name
		if !r.isJSON() {
			names = r.files[g.file].columns
		}
		if key < 0 || key >= len(names) || names[key] != name { // it is usually where it was
			if !r.isJSON() {
				own, _ = findName(names, name)
			}
			key = slices.Index(names, own)
		}
		keys[i] = uint32(key)
	}
	return func(i int) (extent, bool) {
		row := &r.rows[i]
		cells, key := r.groups[row.group].cells[row.firstCell:row.afterCell], keys[row.group]
		// Where rows have their keys in one order, a cell's key is its place.
		if uint(key) < uint(len(cells)) && cells[key].key == key && cells[0].key != key {
			cells = cells[key:]
		}
		for _, c := range cells {
			if c.key == key {
				return extent{row.start + int(c.start), row.start + int(c.end)}, true
			}
		}
		return extent{}, false
	}
}

func (r *records) values(name string) *values {
	find := r.finder(name)
	v := &values{rows: len(r.rows), at: func(row int) []byte {
		e, _ := find(row)
		f := r.fileOf(row)
		switch text := e.of(f.data); {
		case f.format.isDelimited():
			return f.cellText(text)
		case f.unit != "" && bytes.IndexByte(text, '\r') >= 0:
			return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		default:
			return text
		}
	}}
	if r.isJSON() {
		v.syntax = Encoded
	}
	return v
}
