package main

/*
#cgo linux LDFLAGS: -ldl

void bl_remember_bus_handler(void);
void bl_guard_bus_errors(void);
*/
import "C"

import "sync/atomic"

// Reading a mapped file that was cut short raises SIGBUS, which Go's handler
// turns into an error. Libraries that load later replace that handler with crash
// reporters, so once a dataset is mapped, each call gets in front of them.
var mapsFiles atomic.Bool

func init() { C.bl_remember_bus_handler() }

func guardMappedFiles() {
	if mapsFiles.Load() {
		C.bl_guard_bus_errors()
	}
}
