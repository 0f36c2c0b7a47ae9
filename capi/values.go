package main

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strconv"
	"unsafe"
)

// A ref is an argument that names an object by its handle.
type ref[T any] struct {
	value T
	given bool
}

func (r *ref[T]) UnmarshalJSON(text []byte) error {
	var h *handle
	err := json.Unmarshal(text, &h)
	if r.given = h != nil; err == nil && r.given {
		r.value, err = lookup[T](*h)
	}
	return err
}

func (r *ref[T]) missing() bool { return !r.given }

// An optional is a ref that may be null or left out, which gives the zero value.
type optional[T any] struct{ ref[T] }

func (*optional[T]) missing() bool { return false }

// A span is an argument that views the caller's memory, and so must be copied
// if it is kept. A span[string] is an array of bl_text, which Go lays out alike.
type span[T any] []T

// firstAddress is where memory can start. Go ends the process on meeting a pointer below it.
const firstAddress = 4096

func (s *span[T]) UnmarshalJSON(text []byte) error {
	var memory [2]uintptr
	err := json.Unmarshal(text, &memory)
	switch address, size := memory[0], memory[1]; {
	case err != nil:
	case size == 0 && address < firstAddress:
		*s = nil
	case address < firstAddress || size > math.MaxInt || address+size < address:
		err = fmt.Errorf("%s is no place in memory", text)
	default:
		*s = foreign[T](address, int(size/unsafe.Sizeof(*new(T))))
	}
	return err
}

// foreign views n values at an address that came from the caller.
func foreign[T any](address uintptr, n int) []T {
	return unsafe.Slice(*(**T)(unsafe.Pointer(&address)), n)
}

func addressOf[T any](s []T) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(s)))
}

// pins keeps Go memory in place while the caller views it.
type pins struct{ runtime.Pinner }

// Release lets the memory go.
func (p *pins) Release() {
	p.Unpin()
	reclaimSoon()
}

// An array is a result that the caller views without a copy.
type array struct {
	Handle  handle  `json:"handle"`
	Address uintptr `json:"address"`
	Size    int     `json:"size"`
	DType   string  `json:"dtype"`
}

type number interface {
	~int | ~uint8 | ~int32 | ~uint32 | ~int64 | ~float32 | ~float64
}

// share hands values to the caller, who may write to them.
func share[T number](c *call, values []T) array {
	if len(values) == 0 {
		values = make([]T, 0, 1) // an address of its own
	}
	p := new(pins)
	p.Pin(unsafe.SliceData(values))
	kind := reflect.TypeFor[T]()
	dtype := kind.Kind().String()
	if dtype == "int" { // to NumPy 1 on Windows, that has 32 bits
		dtype += strconv.Itoa(kind.Bits())
	}
	return array{c.keep(p), addressOf(values), len(values) * int(kind.Size()), dtype}
}
