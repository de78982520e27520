package codegraph

func (x *Index) SetMemoryBudget(byteCount int) { x.memoryBudget = byteCount }

// EstimateSize returns the approximate number of bytes that x retains.
func (x *Index) EstimateSize() (totalBytes int) {
	for _, file := range x.files {
		totalBytes += file.EstimateSize()
	}
	if x.lastGraph != nil {
		totalBytes += x.lastGraph.files.DerivedSize
	}
	return totalBytes
}
