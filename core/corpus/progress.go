package corpus

import "os"

// Progress counts bytes as they lie on disk, since nobody knows what a compressed file will come to.

// sizeOf adds up the sources that have a size.
func sizeOf(sources ...Source) (size int64) {
	for _, source := range sources {
		if source.Data != nil {
			size += int64(len(source.Data))
		} else if info, err := os.Stat(source.Path); err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
	}
	return size
}

func textSize(files []file) (size int64) {
	for i := range files {
		size += int64(len(files[i].data))
	}
	return size
}

// starts returns where each of a stream's files starts among them all, and then their total.
func (s *Stream) starts() []int64 {
	starts := make([]int64, len(s.files)+1)
	for i, f := range s.files {
		starts[i+1] = starts[i] + f.size
	}
	return starts
}
