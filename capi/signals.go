package main

/*
#include <signal.h>
#include <stddef.h>

#ifdef SIGBUS
static struct sigaction go_handler;
static void remember_bus_handler(void) { sigaction(SIGBUS, NULL, &go_handler); }
static void restore_bus_handler(void) { sigaction(SIGBUS, &go_handler, NULL); }
#else
static void remember_bus_handler(void) {}
static void restore_bus_handler(void) {}
#endif
*/
import "C"

import "sync/atomic"

// Reading a mapped file that was cut short raises SIGBUS, which Go's handler
// turns into an error. Libraries that load later replace that handler with crash
// reporters, so once a dataset is mapped, each call puts it back.
var mapsFiles atomic.Bool

func init() { C.remember_bus_handler() }

func guardMappedFiles() {
	if mapsFiles.Load() {
		C.restore_bus_handler()
	}
}
