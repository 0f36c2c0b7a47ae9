package main

// #include "batchloom.h"
import "C"

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/batchloom/batchloom/core/normalize"
	"github.com/batchloom/batchloom/core/work"
)

func init() {
	restorable[normalize.CharsMap]()
	restorable[normalize.Form]()
	quick("normalize.form", newForm)
	quick("normalize.cut", cutText)
	slow("normalize.texts", rewriteTexts)
	slow("charsmap.named", namedCharsMap)
	slow("charsmap.compile", compileCharsMap)
	slow("charsmap.parse", func(c *call, a struct{ Blob span[byte] }) (any, error) {
		return c.keepCharsMap(normalize.ParseCharsMap(a.Blob))
	})
	slow("charsmap.load", func(c *call, a struct{ Path string }) (any, error) {
		return c.keepCompiled(normalize.LoadRules(a.Path))
	})
	slow("charsmap.load_compiled", func(c *call, a struct{ Path string }) (any, error) {
		return c.keepCharsMap(normalize.LoadCharsMap(a.Path))
	})
	quick("charsmap.size", func(_ *call, a charsMapArgument) (any, error) { return a.Map.value.Len(), nil })
	quick("charsmap.bytes", charsMapBytes)
	slow("charsmap.rules", func(_ *call, a charsMapArgument) (any, error) { return a.Map.value.Rules(), nil })
	slow("charsmap.save", saveCharsMap)
	slow("charsmap.prune", editCharsMap(normalize.Rules.Prune))
	slow("charsmap.fold_case", editCharsMap(normalize.Rules.FoldCase))
}

type charsMapArgument struct{ Map ref[*normalize.CharsMap] }

func newForm(c *call, a struct{ Name string }) (any, error) {
	form, err := normalize.ParseForm(a.Name)
	if err != nil {
		return nil, err
	}
	return c.keep(&form), nil
}

// rewriteTexts applies a form or a map. Row i of the result is text[bounds[i]:bounds[i+1]].
func rewriteTexts(c *call, a struct {
	Rewriter ref[normalize.Rewriter]
	Texts    span[string]
},
) (any, error) {
	column, err := normalize.Rewrite(c, a.Rewriter.value, a.Texts)
	if err != nil {
		return nil, err
	}
	return map[string]array{"text": share(c, column.Text), "bounds": share(c, column.Bounds)}, nil
}

func cutText(_ *call, a struct {
	Rewriter ref[normalize.Rewriter]
	Codes    []rune
},
) (any, error) {
	return normalize.Cut(a.Rewriter.value, a.Codes), nil
}

var runeBuffers = sync.Pool{New: func() any { return new(normalize.RuneBuffer) }}

//export bl_normalize
func bl_normalize(rewriter C.bl_handle, text *C.int32_t, length C.intptr_t, out *C.int32_t, capacity C.intptr_t) C.intptr_t {
	answer := C.intptr_t(C.BL_UNCHANGED)
	err := work.Guard(func() error {
		r, err := lookup[normalize.Rewriter](handle(rewriter))
		if err != nil {
			return err
		}
		buffer := runeBuffers.Get().(*normalize.RuneBuffer)
		defer runeBuffers.Put(buffer)
		result, changed, err := buffer.Rewrite(r, unsafe.Slice((*rune)(text), length))
		if changed {
			copy(unsafe.Slice((*rune)(out), capacity), result)
			answer = C.intptr_t(len(result))
		}
		return err
	})
	if err != nil {
		return C.BL_FAILED
	}
	return answer
}

// keepCompiled compiles the result of a function that returns rules.
func (c *call) keepCompiled(rules normalize.Rules, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return c.keepCharsMap(rules.Compile())
}

func (c *call) keepCharsMap(m *normalize.CharsMap, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return c.keep(m), nil
}

func namedCharsMap(c *call, a struct{ Name string }) (any, error) {
	return c.keepCompiled(normalize.NamedRules(a.Name))
}

func compileCharsMap(c *call, a struct{ Sources, Targets span[string] }) (any, error) {
	rules := make(normalize.Rules, len(a.Sources))
	for i, source := range a.Sources {
		rules[source] = a.Targets[i]
	}
	return c.keepCompiled(rules, nil)
}

func charsMapBytes(c *call, a charsMapArgument) (any, error) {
	return share(c, slices.Clone(a.Map.value.Bytes())), nil
}

func saveCharsMap(_ *call, a struct {
	charsMapArgument
	Path string
},
) (any, error) {
	return nil, a.Map.value.Rules().Save(a.Path)
}

func editCharsMap(edit func(normalize.Rules)) func(*call, charsMapArgument) (any, error) {
	return func(c *call, a charsMapArgument) (any, error) {
		rules := a.Map.value.Rules()
		edit(rules)
		return c.keepCompiled(rules, nil)
	}
}
