package main

import (
	"bytes"
	"reflect"
	"sync"
	"unsafe"

	"github.com/batchloom/batchloom/capi/internal/snapshot"
	"github.com/batchloom/batchloom/core/fault"
)

var restorableTypes = map[string]reflect.Type{}

// restorable lets a *T cross to another process, by pickling or by fork.
// Package snapshot says what T may hold.
func restorable[T any]() {
	t := reflect.TypeFor[T]()
	restorableTypes[t.String()] = t
}

func init() {
	quick("snapshot.take", takeSnapshot)
	quick("snapshot.restore", restoreSnapshot)
}

// takeSnapshot describes an object as a list of [address, size], valid until
// the returned handle is released. An object that can change is a sync.Locker.
func takeSnapshot(c *call, a struct{ Object ref[any] }) (any, error) {
	object := a.Object.value
	lock, mutable := object.(sync.Locker)
	if mutable {
		lock.Lock()
		defer lock.Unlock()
	}
	buffers, err := snapshot.Take(object)
	if err != nil {
		return nil, err
	}
	p := new(pins)
	memory := make([][2]uintptr, len(buffers))
	for i, buffer := range buffers {
		p.Pin(unsafe.SliceData(buffer))
		memory[i] = [2]uintptr{addressOf(buffer), uintptr(len(buffer))}
	}
	kind := reflect.TypeOf(object).Elem().String()
	return map[string]any{"handle": c.keep(p), "kind": kind, "buffers": memory, "mutable": mutable}, nil
}

// restoreSnapshot rebuilds an object. With Adopt it uses the buffers in place,
// which suits memory inherited from a parent process, since nothing frees that.
func restoreSnapshot(c *call, a struct {
	Kind    string
	Buffers []span[byte]
	Adopt   bool
},
) (any, error) {
	t, ok := restorableTypes[a.Kind]
	if !ok {
		return nil, fault.Argumentf("cannot restore a %s", a.Kind)
	}
	buffers := make([][]byte, len(a.Buffers))
	for i, buffer := range a.Buffers {
		if buffers[i] = buffer; !a.Adopt {
			buffers[i] = bytes.Clone(buffer)
		}
	}
	object := reflect.New(t).Interface()
	if err := snapshot.Restore(object, buffers); err != nil {
		return nil, err
	}
	return c.keep(object), nil
}
