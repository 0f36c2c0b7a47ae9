package normalize

import (
	"strings"
	"unicode/utf8"

	"github.com/batchloom/batchloom/core/fault"
)

// NamedRules builds one of SentencePiece's own sets of rules: "nfkc", "nmt_nfkc",
// "nfkc_cf", "nmt_nfkc_cf" or "identity". A model must use the rules that it
// carries instead, which may come from another edition of Unicode.
func NamedRules(name string) (Rules, error) {
	switch name {
	case "identity":
		return Rules{}, nil
	case "nfkc", "nmt_nfkc", "nfkc_cf", "nmt_nfkc_cf":
	default:
		return nil, fault.Argumentf(
			"there are no rules named %s; use nfkc, nmt_nfkc, nfkc_cf, nmt_nfkc_cf or identity", fault.Quote(name))
	}
	rules := nfkcRules()
	if strings.HasPrefix(name, "nmt_") {
		rules.addTranslationRules()
	}
	if strings.HasSuffix(name, "_cf") {
		rules.FoldCase()
	}
	return rules, nil
}

// nfkcRules approximates NFKC: it rewrites each character alone, and composes
// each spelling of a full decomposition. Rules cannot reorder marks.
func nfkcRules() Rules {
	apply := func(f Form, s string) string { return string(f.Append(nil, []byte(s))) }
	rules := make(Rules, 1<<18)
	variants := map[rune][]rune{} // the other characters that decompose to this one
	sequences := map[string]bool{}
	for r, p := range &NFKD.edition().properties {
		if p.flags&NFKD.mayChange() == 0 {
			continue
		}
		source := string(rune(r))
		if target := apply(NFKC, source); target != source {
			rules[source] = target
		}
		parts := apply(NFKD, source)
		if first, size := utf8.DecodeRuneInString(parts); size == len(parts) {
			variants[first] = append(variants[first], rune(r))
		} else {
			sequences[parts] = true
		}
	}

	var spell func(source []byte, rest []rune, target string)
	spell = func(source []byte, rest []rune, target string) {
		if len(rest) == 0 {
			if string(source) != target {
				rules[string(source)] = target
			}
			return
		}
		spell(utf8.AppendRune(source, rest[0]), rest[1:], target)
		for _, variant := range variants[rest[0]] {
			spell(utf8.AppendRune(source, variant), rest[1:], target)
		}
	}
	for parts := range sequences {
		if target := apply(NFC, parts); target != parts {
			spell(make([]byte, 0, 64), []rune(parts), target)
		}
	}
	rules.Prune()
	return rules
}

// addTranslationRules makes the changes that "nmt" stands for. No longer source
// holds any of these characters, so there is nothing new to prune.
func (r Rules) addTranslationRules() {
	for c := range rune(' ') - 1 {
		r[string(c+1)] = ""
	}
	for _, c := range "\x7F\u008F\u009F" {
		r[string(c)] = ""
	}
	for _, c := range "\t\n\f\r\u061C\u1680\u200B\u200C\u200E\u200F\u2028\u2029\u2581\uFEFF\uFFFD" {
		r[string(c)] = " "
	}
	delete(r, "\uFF5E") // Japanese uses the full-width tilde differently from "~"
}
