package main

import (
	"sync"

	"github.com/batchloom/batchloom/core/fault"
)

// A handle names an object that the caller holds.
type handle uint64

// A releaser is an object with something to do when its handle is released.
type releaser interface{ Release() }

var handles = struct {
	sync.Mutex
	objects map[handle]any
	last    handle
}{objects: map[handle]any{}}

func newHandle(object any) handle {
	handles.Lock()
	defer handles.Unlock()
	handles.last++
	handles.objects[handles.last] = object
	return handles.last
}

func lookup[T any](h handle) (T, error) {
	handles.Lock()
	object, ok := handles.objects[h].(T)
	handles.Unlock()
	if !ok {
		return object, fault.Argumentf("handle %d is stale, or names another kind of object than %T", h, object)
	}
	return object, nil
}

func (h handle) release() error {
	handles.Lock()
	object, ok := handles.objects[h]
	delete(handles.objects, h)
	handles.Unlock()
	if !ok {
		return fault.Argumentf("handle %d is stale", h)
	}
	if r, ok := object.(releaser); ok {
		r.Release()
	} else {
		reclaimSoon()
	}
	return nil
}
