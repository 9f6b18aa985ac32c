package lines

// State is what must be known, besides an offset, to go on decoding a file there. It is stored with
// the position, so its JSON form never changes its meaning. The zero State is the start of a file.
type State struct {
	// BOM is the charset that the file's byte order mark named.
	BOM Charset `json:"bom,omitempty"`
	// File is about the file's own lines, Stdout and Stderr about a container's messages.
	File   progress `json:"file,omitzero"`
	Stdout progress `json:"stdout,omitzero"`
	Stderr progress `json:"stderr,omitzero"`
}

// progress is how far one stream of lines has been sent.
type progress struct {
	// Part counts the parts that have gone out of an event whose last part has not.
	Part int `json:"part,omitempty"`
	// MidLine is set if the latest of them ended inside a line.
	MidLine bool `json:"mid_line,omitempty"`
	// Trace is where in a stack trace it ended.
	Trace trace `json:"trace,omitempty"`
	// Unterminated is set if a line went out before its line ending was written.
	Unterminated bool `json:"unterminated,omitempty"`
	// Ahead is for how many bytes past the offset this stream's records have been sent. An event
	// that was joined across the other stream's records leaves those behind, and the offset with them.
	Ahead int `json:"ahead,omitempty"`
	// Skip counts the bytes that have been sent of the message in the stream's next record.
	Skip int `json:"skip,omitempty"`
}

// stream names a sequence of lines within a file.
type stream uint8

const (
	ownLines stream = iota
	stdout
	stderr
)

func (s stream) String() string { return [...]string{"", "stdout", "stderr"}[s] }

func (st *State) of(s stream) *progress {
	switch s {
	case stdout:
		return &st.Stdout
	case stderr:
		return &st.Stderr
	default:
		return &st.File
	}
}
