package corpus

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/batchloom/batchloom/core/fault"
	"github.com/batchloom/batchloom/core/internal/compression"
)

// A Listing is the files that a path stands for, in the order of their names, and a note on each that it passed over.
type Listing struct {
	Paths   []string     `json:"paths"`
	LeftOut []fault.Note `json:"left_out"`
}

func (l *Listing) leaveOut(path, cause string) {
	l.LeftOut = append(l.LeftOut, fault.Note{Kind: "left_out", Position: fault.Position{Path: path}, Detail: cause})
}

const (
	hiddenCause = "it was not read, since it is hidden; name it to read it"
	notesCause  = "it was not read, since its name is that of notes about the data; name it to read it"
	suffixCause = "it was not read, since its suffix names no format; pass format= to read every file"
)

// Expand lists a file itself, a glob's matches, or the data in a folder and the folders within it.
// Data is what has a known suffix, or with anySuffix every file, but for hidden ones and the usual notes.
func Expand(ctx context.Context, path string, anySuffix bool) (*Listing, error) {
	l := new(Listing)
	info, err := os.Stat(path)
	switch {
	case err != nil && strings.ContainsAny(path, "*?[{"):
		if err = l.addMatches(ctx, path); err == nil && l.Paths == nil {
			err = &fs.PathError{Op: "glob", Path: path, Err: syscall.ENOENT}
		}
	case err != nil:
	case !info.IsDir():
		l.Paths = []string{path}
	default:
		if err = l.addFolder(ctx, path, anySuffix); err == nil && l.Paths == nil {
			err = fault.Position{Path: path}.Errorf("the folder has no files with a known suffix, such as .conllu, .jsonl or .csv; pass format= to read them all")
		}
	}
	if err != nil {
		return nil, err
	}
	if odd := slices.IndexFunc(l.Paths, func(path string) bool { return !utf8.ValidString(path) }); odd >= 0 {
		return nil, fault.Position{Path: path}.Errorf("the name %s is not UTF-8; rename the file", fault.Quote(filepath.Base(l.Paths[odd])))
	}
	slices.Sort(l.Paths)
	return l, nil
}

func (l *Listing) addFolder(ctx context.Context, folder string, anySuffix bool) error {
	return l.walk(ctx, folder, false, func(path string) {
		switch name := filepath.Base(path); {
		case isHidden(name):
			if hasDataSuffix(name) && !strings.HasPrefix(name, "._") { // macOS puts those beside every file
				l.leaveOut(path, hiddenCause)
			}
		case isNotes(name):
			l.leaveOut(path, notesCause)
		case anySuffix || hasDataSuffix(name):
			l.Paths = append(l.Paths, path)
		default:
			l.leaveOut(path, suffixCause)
		}
	})
}

// addMatches follows a shell: only a name that starts with a dot matches what is hidden.
func (l *Listing) addMatches(ctx context.Context, glob string) error {
	add := func(path string) {
		if isHidden(filepath.Base(path)) && !strings.HasPrefix(filepath.Base(glob), ".") {
			l.leaveOut(path, hiddenCause)
		} else {
			l.Paths = append(l.Paths, path)
		}
	}
	if !strings.Contains(glob, "**") {
		matches, _ := doublestar.FilepathGlob(glob, doublestar.WithFilesOnly()) // a bad pattern matches nothing
		for _, path := range matches {
			add(path)
		}
		return nil
	}
	// The library would follow a link that leads in a circle until the system stops it.
	base, pattern := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(glob)))
	return l.walk(ctx, filepath.FromSlash(base), strings.Contains("/"+pattern, "/."), func(path string) {
		if inner, err := filepath.Rel(base, path); err == nil && doublestar.MatchUnvalidated(pattern, filepath.ToSlash(inner)) {
			add(path)
		}
	})
}

// walk visits the files in and below a folder. It follows links, but enters each folder
// once, and by its own name if it can.
func (l *Listing) walk(ctx context.Context, root string, entersHidden bool, visit func(path string)) error {
	entered := map[string]string{}
	for folders, links := []string{root}, []string(nil); len(folders)+len(links) > 0 && ctx.Err() == nil; folders = folders[1:] {
		if len(folders) == 0 {
			folders, links = append(folders, links[0]), links[1:]
		}
		folder := folders[0]
		own, err := filepath.Abs(folder)
		if err == nil {
			own, err = filepath.EvalSymlinks(own)
		}
		if first, seen := entered[own]; seen {
			l.leaveOut(folder, "it was not read again, since it leads to "+first)
			continue
		}
		entered[own] = folder
		var entries []fs.DirEntry
		if err == nil {
			entries, err = os.ReadDir(folder)
		}
		if err != nil {
			return err
		}
		for _, entry := range entries {
			switch path := filepath.Join(folder, entry.Name()); {
			case !entry.IsDir() && (entry.Type().IsRegular() || !isFolder(path)):
				visit(path)
			case isHidden(entry.Name()) && !entersHidden:
				l.leaveOut(path, hiddenCause)
			case entry.IsDir():
				folders = append(folders, path)
			default:
				links = append(links, path)
			}
		}
	}
	return ctx.Err()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || isOneOf(name, "__pycache__", "__MACOSX")
}

func hasDataSuffix(name string) bool { return formatNamed(name) != "" || isArrowName(name) }

// isNotes tells README.txt and LICENSE.en.md from changelog.2021.txt and license.jsonl.
func isNotes(name string) bool {
	_, name = compression.Named(name)
	stem, suffixes, _ := strings.Cut(name, ".")
	isProse := isOneOf(filepath.Ext(name), ".md", ".rst") || isOneOf(suffixes, "", "txt", "text")
	return isProse && isOneOf(stem, "readme", "license", "licence", "contributing", "changelog", "_success") ||
		isOneOf(name, "dataset_info.json", "state.json", "thumbs.db")
}
