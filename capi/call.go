package main

import (
	"context"
	"errors"
	"io/fs"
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
	return reply{Result: &result, Handles: c.kept}
}

// An operation checks its arguments, and returns a function that runs it.
var operations = map[string]func(arguments []byte) (start func() reply, err error){}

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
	decode := argumentDecoder[A](name)
	operations[name] = func(arguments []byte) (start func() reply, err error) {
		args, err := decode(arguments)
		return func() reply {
			job := func(c *call) (any, error) { return run(c, *args) }
			if isQuick(*args) {
				return (&call{Context: context.Background()}).run(job)
			}
			return startTask(job).wait()
		}, err
	}
}

func dispatch(name string, arguments []byte) reply {
	prepare, ok := operations[name]
	if !ok {
		return failed(fault.Argumentf("there is no operation %q", name))
	}
	start, err := prepare(arguments)
	if err != nil {
		return failed(err)
	}
	return start()
}

// A reply is a result, an error or pending.
type reply struct {
	Result  *any     `json:"result,omitempty"`
	Handles []handle `json:"handles,omitempty"` // the new ones in the result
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
