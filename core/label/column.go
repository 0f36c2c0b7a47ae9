package label

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/batchloom/batchloom/core/corpus"
	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/mem"
)

// unseen stands in for the id of a value that has no class.
const unseen = -1

func fitColumn(spec Spec, column *corpus.Column) []string {
	open := column.Name == "feats"
	if spec.Unknown != nil {
		open = *spec.Unknown
	}
	classes := []string{}
	for code, value := range column.Values {
		if !column.IsBlank(uint32(code)) && (!open || value != Unknown) {
			classes = append(classes, strings.Clone(value))
		}
	}
	sortClasses(classes)
	if open {
		classes = append(classes, Unknown)
	}
	return classes
}

// sortClasses sorts by code point, or by value if all are integers, so that
// labels 0 to n keep their numbers.
func sortClasses(classes []string) {
	slices.Sort(classes)
	numbers := make(map[string]int)
	for _, class := range classes {
		n, err := strconv.Atoi(class)
		if err != nil {
			return
		}
		numbers[class] = n
	}
	slices.SortStableFunc(classes, func(a, b string) int { return cmp.Compare(numbers[a], numbers[b]) })
}

func encodeColumn(ctx context.Context, set *Set, c *corpus.Corpus, column *corpus.Column) (Target, error) {
	target := Target{Key: Key{set.Name, Example}, Values: mem.Make[int32](len(column.Codes))}
	if column.PerWord {
		target.Layout = FirstPiece
	}
	classes := set.ids()
	ids := make([]int32, len(column.Values))
	for code, value := range column.Values {
		id, known := classes[value]
		switch {
		case column.IsBlank(uint32(code)):
			id = Ignore
		case !known:
			id = unseen
		}
		ids[code] = id
	}
	for i, code := range column.Codes {
		target.Values[i] = ids[code]
	}
	if !slices.Contains(ids, unseen) {
		return target, ctx.Err()
	}

	unknown, open := classes[Unknown]
	if !open {
		return target, unseenError(set, c, column, ids)
	}
	for i, id := range target.Values {
		if id == unseen {
			target.Values[i] = unknown
			detail := fmt.Sprintf("%s has no class %s, so it is %s", set.Name, fault.Quote(column.Value(i)), Unknown)
			target.Notes = append(target.Notes, fault.Note{Kind: "unseen", Position: c.LocateValue(column, i), Detail: detail})
		}
	}
	return target, nil
}

// unseenError lists the values that have no class, each with its first line.
func unseenError(set *Set, c *corpus.Corpus, column *corpus.Column, ids []int32) error {
	const most = 50
	var first fault.Position
	var list []string
	for i, code := range column.Codes {
		if ids[code] == unseen {
			ids[code] = Ignore
			where := c.LocateValue(column, i)
			if list == nil {
				first = where
			}
			list = append(list, fmt.Sprintf("%s (line %d)", fault.Quote(column.Values[code]), where.Line))
		}
	}
	if len(list) > most {
		list = append(list[:most], fmt.Sprintf("and %d more", len(list)-most))
	}
	return first.Errorf("the label set %s has no class for %s; fit the labels on data that has them, "+
		"or reserve the class %s with encoders.Column(%s, unknown=True)",
		fault.Quote(set.Name), strings.Join(list, ", "), Unknown, fault.Quote(column.Name))
}
