package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/batchloom/batchloom/core/fault"
)

// A reference is a [ref] or an [optional].
type reference interface{ missing() bool }

// argumentDecoder returns a function that reads an operation's JSON into a struct.
func argumentDecoder[A any](operation string) func(text []byte) (*A, error) {
	references := sync.OnceValue(func() []reflect.StructField {
		return slices.DeleteFunc(reflect.VisibleFields(reflect.TypeFor[A]()), func(field reflect.StructField) bool {
			return !reflect.PointerTo(field.Type).Implements(reflect.TypeFor[reference]())
		})
	})
	return func(text []byte) (*A, error) {
		args := new(A)
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(args)
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			field := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
			return nil, fault.Argumentf("%s cannot be or hold this %s", field, wrong.Value)
		} else if err != nil {
			return nil, fault.Argumentf("bad arguments for %s: %v", operation, err)
		}
		for _, field := range references() {
			if reflect.ValueOf(args).Elem().FieldByIndex(field.Index).Addr().Interface().(reference).missing() {
				return nil, fault.Argumentf("%s needs a handle for %s", operation, strings.ToLower(field.Name))
			}
		}
		return args, nil
	}
}
