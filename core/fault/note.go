package fault

// A Note records something that was skipped, cut or repaired instead of refused.
type Note struct {
	Kind string `json:"kind"` // one word for its sort, such as "split"
	Position
	Detail string `json:"detail"`
}
