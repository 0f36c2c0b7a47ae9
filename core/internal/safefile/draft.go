package safefile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	draftPrefix = ".batchloom-"
	claimSuffix = ".lock"

	sweptEntries = 1 << 14 // so that writing into a huge folder stays quick
)

// A Draft is a hidden name for a file or a folder that is being written. A locked
// file beside it claims it, and the system lifts that lock when its process dies.
type Draft struct {
	Path  string
	claim *flock.Flock
}

// ownPrefix starts this machine's drafts. Another machine's locks may not show here.
var ownPrefix = sync.OnceValue(func() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("%s%08x-", draftPrefix, crc32.ChecksumIEEE([]byte(host)))
})

var draftName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\.batchloom-(draft-|[0-9a-f]{8}-)?([A-Z2-7]{26}|[0-9a-f]{32})(\.lock)?$`)
})

func newLock(path string, create int) *flock.Flock {
	return flock.New(path, flock.SetFlag(os.O_RDWR|create), flock.SetPermissions(0o666))
}

// NewDraft claims a name in a folder, after removing the drafts of writers that were killed.
func NewDraft(folder string) *Draft {
	sweep(folder)
	path := filepath.Join(folder, ownPrefix()+rand.Text())
	d := &Draft{path, newLock(path+claimSuffix, os.O_CREATE)}
	_, _ = d.claim.TryLock() // some file systems have no locks, and any other cause will stop the writing too
	return d
}

// Release removes whatever still has the draft's name.
func (d *Draft) Release() {
	_ = os.RemoveAll(d.Path)
	_ = d.claim.Unlock()
	_ = os.Remove(d.claim.Path())
}

// sweep does what it can: a draft that stays behind only takes up space.
func sweep(folder string) {
	dir, err := os.Open(folder)
	if err != nil {
		return
	}
	names, _ := dir.Readdirnames(sweptEntries)
	dir.Close()
	for _, name := range names {
		if !strings.HasPrefix(name, draftPrefix) || !draftName().MatchString(name) {
			continue
		}
		path := filepath.Join(folder, strings.TrimSuffix(name, claimSuffix))
		d := &Draft{path, newLock(path+claimSuffix, 0)}
		if d.isAbandoned() {
			d.Release()
		}
	}
}

func (d *Draft) isAbandoned() bool {
	idleFor := func(path string, limit time.Duration) bool {
		info, err := os.Stat(path)
		return err == nil && time.Since(info.ModTime()) > limit
	}
	if _, err := os.Stat(d.claim.Path()); errors.Is(err, fs.ErrNotExist) {
		return idleFor(d.Path, 10*time.Minute) // the first release claimed none
	}
	if !strings.HasPrefix(filepath.Base(d.Path), ownPrefix()) && !idleFor(d.claim.Path(), 7*24*time.Hour) {
		return false
	}
	free, _ := d.claim.TryLock()
	return free
}

// Exclusively runs change while no other caller, in any process, does so for the same folder.
func Exclusively(ctx context.Context, folder string, change func() error) error {
	path := filepath.Join(folder, draftPrefix+"lock")
	lock := newLock(path, os.O_CREATE)
	for {
		if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); ctx.Err() != nil {
			return errors.Join(ctx.Err(), lock.Unlock())
		} else if err != nil {
			break // the file system has no locks
		}
		// The last holder removes the file, and a lock on a removed file keeps nobody out.
		held, _ := lock.Stat()
		if now, err := os.Stat(path); err == nil && os.SameFile(held, now) {
			break
		}
		_ = lock.Unlock()
	}
	defer func() {
		stillThere := os.Remove(path) != nil // Windows removes no open file
		if _ = lock.Unlock(); stillThere {
			_ = os.Remove(path)
		}
	}()
	return change()
}
