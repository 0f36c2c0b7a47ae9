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
)

// Expand lists the files that a path stands for, in the order of their names: itself,
// a glob's matches, or the data in a folder and the folders within it. Data is what has
// a known suffix, or with anySuffix every file, but for hidden ones and the usual notes.
func Expand(ctx context.Context, path string, anySuffix bool) (paths []string, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil && strings.ContainsAny(path, "*?[{"):
		paths, _ = doublestar.FilepathGlob(path, doublestar.WithFilesOnly(), doublestar.WithNoFollow())
		// As in a shell, only a pattern that starts with a dot matches hidden files.
		paths = slices.DeleteFunc(paths, func(match string) bool { return isHidden(match) && !isHidden(path) })
		if len(paths) == 0 {
			return nil, &fs.PathError{Op: "glob", Path: path, Err: syscall.ENOENT}
		}
	case err != nil:
		return nil, err
	case !info.IsDir():
		return []string{path}, nil
	default:
		err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			switch hidden := name != "." && (isHidden(name) || strings.HasPrefix(entry.Name(), "__")); {
			case err != nil:
				return err
			case hidden && entry.IsDir():
				return fs.SkipDir
			case !hidden && !entry.IsDir() && isData(entry.Name(), anySuffix):
				paths = append(paths, filepath.Join(path, name))
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
		if paths == nil {
			return nil, fault.Position{Path: path}.Errorf("the folder has no files with a known suffix, such as .conllu, .jsonl or .csv; pass format= to read them all")
		}
	}
	if odd := slices.IndexFunc(paths, func(path string) bool { return !utf8.ValidString(path) }); odd >= 0 {
		return nil, fault.Position{Path: path}.Errorf("the name %s is not UTF-8; rename the file", fault.Quote(filepath.Base(paths[odd])))
	}
	slices.Sort(paths)
	return paths, nil
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

func isData(name string, anySuffix bool) bool {
	stem, _, _ := strings.Cut(name, ".")
	if isOneOf(stem, "readme", "license", "licence", "contributing", "changelog", "_success") || isOneOf(name, "dataset_info.json", "state.json", "thumbs.db") {
		return false
	}
	return anySuffix || formatNamed(name) != "" || isArrowName(name)
}
