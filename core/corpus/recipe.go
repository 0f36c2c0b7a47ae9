package corpus

import (
	"context"
	"slices"
)

// A Recipe says how to read a corpus's files again. It is stored with saved datasets.
type Recipe struct {
	Paths   []string `json:"paths"`
	Options Options  `json:"options"`
}

// Recipe returns nil unless the corpus is whole files that can be read again.
func (c *Corpus) Recipe() *Recipe {
	if c.options == nil || c.added != nil {
		return nil
	}
	r := &Recipe{Options: *c.options}
	for _, f := range c.files() {
		r.Paths = append(r.Paths, f.origin)
	}
	origins, _ := c.Origins()
	for _, o := range origins {
		r.Paths, r.Options.Format = append(r.Paths, o.Source), o.Format
	}
	if slices.Contains(r.Paths, "") {
		return nil
	}
	return r
}

// Recipe names the stream's files.
func (s *Stream) Recipe() *Recipe {
	r := &Recipe{Options: s.options}
	for _, f := range s.files {
		r.Paths = append(r.Paths, f.origin)
	}
	return r
}

// IsArrow reports whether the files are Parquet or Arrow, which the caller has to read for [FromFields].
func (r *Recipe) IsArrow() bool { return isArrowName("." + string(r.Options.Format)) }

// Read reads the files as they are now.
func (r *Recipe) Read(ctx context.Context) (*Corpus, error) {
	sources := make([]Source, len(r.Paths))
	for i, path := range r.Paths {
		sources[i].Path = path
	}
	return Read(ctx, sources, r.Options)
}
