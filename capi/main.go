// Command capi is the core as a C library. batchloom.h documents the interface.
//
// This package converts values and keeps objects alive; decisions belong in the core.
package main

/*
#include <stdlib.h>
#include "batchloom.h"
*/
import "C"

import (
	"encoding/json"
	"unsafe"

	"github.com/batchloom/batchloom/core/work"
)

func main() {}

//export bl_call
func bl_call(operation, arguments *C.char) *C.char {
	guardMappedFiles()
	var text []byte
	err := work.Guard(func() (err error) {
		text, err = json.Marshal(dispatch(C.GoString(operation), []byte(C.GoString(arguments))))
		return err
	})
	if err != nil {
		text, _ = json.Marshal(failed(err)) // holds only strings and integers
	}
	return C.CString(unsafe.String(&text[0], len(text)))
}

//export bl_free
func bl_free(reply *C.char) {
	C.free(unsafe.Pointer(reply))
}

//export bl_release
func bl_release(h C.bl_handle) C.int {
	if work.Guard(handle(h).release) != nil {
		return -1
	}
	return 0
}
