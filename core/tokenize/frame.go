package tokenize

import "slices"

// templateFile holds the fields of the post-processors that frame a text.
type templateFile struct {
	CLS []any `json:"cls"` // the token, then its id
	SEP []any `json:"sep"`

	Single        []templatePiece `json:"single"`
	Pair          []templatePiece `json:"pair"`
	SpecialTokens map[string]struct {
		IDs []int32 `json:"ids"`
	} `json:"special_tokens"`
}

type templatePiece struct {
	Sequence *templateItem `json:"Sequence"`
	Special  *templateItem `json:"SpecialToken"`
}

type templateItem struct {
	ID   string `json:"id"`
	Type int32  `json:"type_id"`
}

func (g *engine) addProcessor(c *component) (err error) {
	if (c.Type == "ByteLevel" || c.Type == "RobertaProcessing") && orTrue(c.TrimOffsets) {
		if len(g.single.Before)+len(g.single.After) > 0 {
			return unsupported("post-processor after a template,", c.Type)
		}
		g.trims = append(g.trims, orTrue(c.AddPrefixSpace))
	}
	if c.Type != "ByteLevel" && len(g.single.Before)+len(g.single.After) > 0 {
		return unsupported("second framing post-processor", c.Type)
	}
	switch c.Type {
	case "ByteLevel":
	case "BertProcessing":
		g.frameLikeBERT(tokenID(c.CLS), tokenID(c.SEP))
	case "RobertaProcessing":
		g.frameLikeRoBERTa(tokenID(c.CLS), tokenID(c.SEP))
	case "TemplateProcessing":
		if g.single, err = c.frame(c.Single, "A"); err == nil {
			g.pair, err = c.frame(c.Pair, "A", "B")
		}
	default:
		return unsupported("post-processor", c.Type)
	}
	return err
}

func tokenID(pair []any) int32 {
	if len(pair) == 2 {
		if id, ok := pair[1].(float64); ok && 0 <= id && id < MaxPieces {
			return int32(id)
		}
	}
	return -1
}

func (g *engine) frameLikeBERT(first, separator int32) {
	before, after := []int32{first}, []int32{separator}
	g.single = Frame{Before: before, After: after}
	g.pair = Frame{Before: before, Between: after, After: after, Types: [5]int32{3: 1, 4: 1}, LastType: 1}
}

func (g *engine) frameLikeRoBERTa(first, separator int32) {
	g.single = Frame{Before: []int32{first}, After: []int32{separator}}
	g.pair = Frame{Before: g.single.Before, Between: []int32{separator, separator}, After: g.single.After}
}

// frameEach puts the same ids around each text of a pair, and gives the second another type.
func (g *engine) frameEach(before, after []int32) {
	g.single = Frame{Before: before, After: after}
	g.pair = Frame{Before: before, Between: slices.Concat(after, before), After: after, Types: [5]int32{2: 1, 3: 1}, Turn: len(after)}
	if len(after) > 0 {
		g.pair.Types[4], g.pair.LastType = 1, 1
	}
}

// frame reads a template, in which the texts must come once each and in order.
func (f *templateFile) frame(template []templatePiece, texts ...string) (Frame, error) {
	var frame Frame
	groups := []*[]int32{&frame.Before, &frame.Between, &frame.After}
	group, seen := 0, 0
	for i, piece := range template {
		switch item := piece.Special; {
		case piece.Sequence != nil && seen < len(texts) && piece.Sequence.ID == texts[seen]:
			frame.Types[2*seen+1] = piece.Sequence.Type
			if seen++; seen == len(texts) {
				group = 2
			} else {
				group = 1
			}
		case item == nil || f.SpecialTokens[item.ID].IDs == nil:
			return frame, unsupported("template with a repeated, misplaced or undefined part in", "TemplateProcessing")
		default:
			ids := f.SpecialTokens[item.ID].IDs
			if len(*groups[group]) == 0 {
				frame.Types[2*group] = item.Type
			} else if group == 1 && item.Type != frame.Types[2] && frame.Turn == 0 && frame.Types[2] == frame.Types[1] {
				frame.Turn, frame.Types[2] = len(frame.Between), item.Type
			} else if item.Type != frame.Types[2*group] && (i < len(template)-1 || len(ids) != 1) {
				return frame, unsupported("change of token type at", item.ID)
			}
			*groups[group], frame.LastType = append(*groups[group], ids...), item.Type
		}
	}
	if seen < len(texts) {
		return frame, unsupported("template without the text", texts[seen])
	}
	return frame, nil
}

func (g *engine) framingIDs() []int32 {
	return slices.Concat(g.single.Before, g.single.After, g.pair.Before, g.pair.Between, g.pair.After)
}

func (g *engine) checkFrames() error {
	for _, id := range g.framingIDs() {
		if id < 0 || id >= MaxPieces {
			return damagedf("the post-processor has the id %d; download or save the file again", id)
		}
	}
	return nil
}
