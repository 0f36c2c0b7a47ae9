package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
	"syscall"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/work"
)

// A call is one run of an operation, and the context for the core's work.
type call struct {
	context.Context
	kept []handle
}

// keep gives the caller a handle on an object.
func (c *call) keep(object any) handle {
	h := newHandle(object)
	c.kept = append(c.kept, h)
	return h
}

// discard releases the handles of a result that the caller will not get.
func (c *call) discard() {
	for _, h := range c.kept {
		_ = h.release()
	}
	c.kept = nil
}

func (c *call) run(job func(*call) (any, error)) reply {
	var result any
	err := work.Guard(func() (err error) {
		result, err = job(c)
		return err
	})
	if err != nil {
		c.discard()
		return failed(err)
	}
	if r, ok := result.(reply); ok {
		return r
	}
	return reply{Result: &result}
}

var operations = map[string]func(arguments []byte) reply{}

// quick registers an operation that runs on the caller's thread.
func quick[A any](name string, run func(*call, A) (any, error)) {
	register(name, run, func(A) bool { return true })
}

// slow registers an operation that runs as a task, which can be cancelled.
// That costs two thread switches, which arguments with a method
// `small() bool` can avoid.
func slow[A any](name string, run func(*call, A) (any, error)) {
	register(name, run, func(args A) bool {
		sized, ok := any(args).(interface{ small() bool })
		return ok && sized.small()
	})
}

func register[A any](name string, run func(*call, A) (any, error), isQuick func(A) bool) {
	operations[name] = func(arguments []byte) reply {
		var args A
		decoder := json.NewDecoder(bytes.NewReader(arguments))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&args)
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			field := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
			return failed(fault.Argumentf("%s cannot be or hold this %s", field, wrong.Value))
		} else if err != nil {
			return failed(fault.Argumentf("bad arguments for %s: %v", name, err))
		}
		job := func(c *call) (any, error) { return run(c, args) }
		if isQuick(args) {
			return (&call{Context: context.Background()}).run(job)
		}
		return startTask(job).wait()
	}
}

func dispatch(name string, arguments []byte) reply {
	operation, ok := operations[name]
	if !ok {
		return failed(fault.Argumentf("there is no operation %q", name))
	}
	return operation(arguments)
}

// A reply has exactly one of its fields set.
type reply struct {
	Result  *any     `json:"result,omitempty"`
	Error   *failure `json:"error,omitempty"`
	Pending *pending `json:"pending,omitempty"`
}

type failure struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	fault.Position
	Errno int `json:"errno,omitempty"`
}

func failed(err error) reply {
	f := &failure{Kind: "internal", Message: err.Error()}
	if data, ok := errors.AsType[*fault.DataError](err); ok {
		f.Kind, f.Position = "data", data.Position
	} else if _, ok := errors.AsType[fault.ArgumentError](err); ok {
		f.Kind = "argument"
	} else if _, ok := errors.AsType[fault.MemoryError](err); ok {
		f.Kind = "memory"
	} else if errno, ok := errors.AsType[syscall.Errno](err); ok {
		f.Kind, f.Errno, f.Message = "system", int(errno), errno.Error()
		if path, ok := errors.AsType[*fs.PathError](err); ok {
			f.Path = path.Path
		}
	}
	return reply{Error: f}
}
