// Package snapshot carries an object to another process without copying its arrays.
//
// An object may hold numbers, strings, and structs, arrays, slices, maps and
// pointers of those, without cycles. A field tagged `snapshot:"-"` is left out;
// that is for locks and caches. A type with MarshalBinary and UnmarshalBinary
// methods describes itself. Any other is tied to its layout in this build, so
// a snapshot is a means of transport, not a stored format.
package snapshot

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/batchloom/batchloom/core/fault"
)

// A selfCoder is a type that describes itself.
type selfCoder interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// Take describes the object that pointer points to. The first buffer is its
// layout, the second holds its small values, and the rest are its own arrays.
func Take(pointer any) ([][]byte, error) {
	v := reflect.ValueOf(pointer).Elem()
	var w writer
	w.value(v)
	return append([][]byte{layout(v.Type()), w.small}, w.arrays...), w.err
}

// Restore fills the zero object that pointer points to. It keeps the buffers.
func Restore(pointer any, buffers [][]byte) error {
	v := reflect.ValueOf(pointer).Elem()
	if len(buffers) < 2 || !bytes.Equal(buffers[0], layout(v.Type())) {
		return fault.Position{}.Errorf("this %s was pickled by another version of batchloom; "+
			"build it again, and use save() for what must outlive an upgrade", v.Type().Name())
	}
	r := reader{small: buffers[1], arrays: buffers[2:]}
	if r.value(v); r.damaged || len(r.small) > 0 || len(r.arrays) > 0 {
		return fault.Position{}.Errorf("this pickled %s is damaged; build it again", v.Type().Name())
	}
	return r.err
}

type writer struct {
	small  []byte
	arrays [][]byte
	err    error
}

func (w *writer) count(n int) { w.small = binary.AppendUvarint(w.small, uint64(n)) }

// length records a slice, map or pointer as its length plus one, or 0 for nil.
func (w *writer) length(v reflect.Value, n int) (present bool) {
	if v.IsNil() {
		n = -1
	}
	w.count(n + 1)
	return n >= 0
}

func (w *writer) value(v reflect.Value) {
	if coder, ok := v.Addr().Interface().(selfCoder); ok {
		data, err := coder.MarshalBinary()
		if w.arrays = append(w.arrays, data); err != nil {
			w.err = err
		}
		return
	}
	t := v.Type()
	switch {
	case isFlat(t):
		w.small = append(w.small, memory(v.Addr().UnsafePointer(), t, 1)...)
	case t.Kind() == reflect.String:
		w.count(v.Len())
		w.small = append(w.small, v.String()...)
	case t.Kind() == reflect.Pointer:
		if w.length(v, 1) {
			w.value(v.Elem())
		}
	case t.Kind() == reflect.Map:
		w.length(v, v.Len())
		for key, element := range v.Seq2() {
			w.value(addressable(key))
			w.value(addressable(element))
		}
	case t.Kind() == reflect.Slice && !w.length(v, v.Len()):
	case t.Kind() == reflect.Slice && isFlat(t.Elem()):
		w.arrays = append(w.arrays, memory(v.UnsafePointer(), t.Elem(), v.Len()))
	default:
		eachPart(v, w.value)
	}
}

// A reader gives empty values once it has found its buffers damaged.
type reader struct {
	small   []byte
	arrays  [][]byte
	damaged bool
	err     error
}

// require reports whether a condition holds, as all before it did.
func (r *reader) require(condition bool) bool {
	r.damaged = r.damaged || !condition
	return !r.damaged
}

func (r *reader) take(n int) []byte {
	if !r.require(n <= len(r.small)) {
		return nil
	}
	data := r.small[:n]
	r.small = r.small[n:]
	return data
}

func (r *reader) count() int {
	n, size := binary.Uvarint(r.small)
	if !r.require(size > 0 && n < 1<<48) {
		return 0
	}
	r.take(size)
	return int(n)
}

func (r *reader) array() []byte {
	if !r.require(len(r.arrays) > 0) {
		return nil
	}
	data := r.arrays[0]
	r.arrays = r.arrays[1:]
	return data
}

func (r *reader) value(v reflect.Value) {
	if coder, ok := v.Addr().Interface().(selfCoder); ok {
		if err := coder.UnmarshalBinary(r.array()); err != nil {
			r.err = err
		}
		return
	}
	switch t := v.Type(); {
	case isFlat(t):
		copy(memory(v.Addr().UnsafePointer(), t, 1), r.take(int(t.Size())))
	case t.Kind() == reflect.String:
		v.SetString(string(r.take(r.count())))
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Array:
		eachPart(v, r.value)
	default:
		if n := r.count() - 1; n >= 0 {
			r.container(v, n)
		}
	}
}

// container reads a pointer, map or slice with n elements.
func (r *reader) container(v reflect.Value, n int) {
	switch t := v.Type(); {
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		r.value(v.Elem())
	case t.Kind() == reflect.Slice && isFlat(t.Elem()):
		data := r.array()
		if v.Set(reflect.MakeSlice(t, 0, 0)); r.require(len(data) == n*int(t.Elem().Size())) && n > 0 {
			v.Set(reflect.SliceAt(t.Elem(), unsafe.Pointer(&data[0]), n))
		}
	case !r.require(n <= len(r.small)+len(r.arrays)): // each element takes some of either
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range n {
			key, element := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			r.value(key)
			r.value(element)
			v.SetMapIndex(key, element)
		}
	default:
		v.Set(reflect.MakeSlice(t, n, n))
		eachPart(v, r.value)
	}
}

// eachPart visits the kept fields of a struct, or the elements of an array or slice.
func eachPart(v reflect.Value, visit func(reflect.Value)) {
	if v.Kind() != reflect.Struct {
		for i := range v.Len() {
			visit(v.Index(i))
		}
		return
	}
	for field, value := range v.Fields() {
		if isKept(field) {
			// Going through the address opens unexported fields.
			visit(reflect.NewAt(field.Type, value.Addr().UnsafePointer()).Elem())
		}
	}
}

func isKept(field reflect.StructField) bool { return field.Tag.Get("snapshot") != "-" }

// isFlat reports whether a type's bytes are all there is to it.
func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isFlat(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !isKept(field) || !isFlat(field.Type) {
				return false
			}
		}
		return true
	}
	return t.Kind() <= reflect.Complex128
}

func memory(first unsafe.Pointer, element reflect.Type, n int) []byte {
	return unsafe.Slice((*byte)(first), n*int(element.Size()))
}

func addressable(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

// layout spells out a type, so that a snapshot of another build's is refused.
func layout(t reflect.Type) []byte {
	var text []byte
	seen := map[reflect.Type]bool{}
	var describe func(reflect.Type)
	describe = func(t reflect.Type) {
		text = fmt.Appendf(text, "%s;", t)
		if seen[t] || reflect.PointerTo(t).Implements(reflect.TypeFor[selfCoder]()) {
			return
		}
		seen[t] = true
		switch t.Kind() {
		case reflect.Struct:
			for field := range t.Fields() {
				if isKept(field) {
					text = append(text, field.Name+" "...)
					describe(field.Type)
				}
			}
		case reflect.Array, reflect.Slice, reflect.Pointer, reflect.Map:
			describe(t.Elem())
		default:
			text = append(text, t.Kind().String()...)
		}
	}
	describe(t)
	return text
}
