//go:build !amd64 || purego

package intern

import "github.com/batchloom/batchloom/core/internal/scan"

func (*Table) recallCells([]byte, []scan.Row, int, []uint32, func(*scan.Row) []byte) int { return 0 }
