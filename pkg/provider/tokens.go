package provider

const (
	imageTokens           = 1500
	messageOverheadTokens = 4

	// The estimate for a long text is extrapolated from evenly spaced samples.
	sampleCount = 256
	sampleBytes = 251 // a prime, to avoid aliasing with periodic text
)

// EstimateTokens returns a conservative estimate of the token count of text:
// about 4 bytes per token for prose, 3.4 for code and 2 for numeric data.
func EstimateTokens(text string) int {
	if len(text) <= sampleCount*sampleBytes {
		return (sumByteWeights(text) + 99) / 100
	}
	sum := 0
	for i := range sampleCount {
		start := (len(text) - sampleBytes) / (sampleCount - 1) * i
		sum += sumByteWeights(text[start : start+sampleBytes])
	}
	return int(float64(sum) / 100 * float64(len(text)) / (sampleCount * sampleBytes))
}

// EstimateMessages estimates the input token count of messages.
func EstimateMessages(messages ...Message) int {
	total := 0
	for i := range messages {
		message := &messages[i]
		total += messageOverheadTokens + EstimateTokens(message.Text) + EstimateTokens(message.Reasoning) + imageTokens*len(message.Images)
		for _, call := range message.ToolCalls {
			total += messageOverheadTokens + EstimateTokens(call.Name) + EstimateTokens(call.Arguments)
		}
	}
	return total
}

// EstimateRequest estimates the input token count of request, including its tools and schema.
func EstimateRequest(request *Request) int {
	total := EstimateMessages(request.Messages...)
	for _, tool := range request.Tools {
		total += messageOverheadTokens + EstimateTokens(tool.Description) + len(tool.Parameters)/3
	}
	if request.JSON != nil {
		total += len(request.JSON.Schema) / 3
	}
	return total
}

// sumByteWeights returns the estimated size of text in hundredths of a token.
func sumByteWeights(text string) int {
	sum := 0
	for i := range len(text) {
		sum += int(byteWeights[text[i]])
	}
	return sum
}

var byteWeights = func() (weights [256]uint8) {
	for b := range weights {
		switch {
		case b >= 'a' && b <= 'z', b >= 'A' && b <= 'Z', b == ' ', b == '\t':
			weights[b] = 25
		case b >= '0' && b <= '9':
			weights[b] = 55
		case b < 0x80:
			weights[b] = 43
		case b >= 0xF0: // an emoji
			weights[b] = 200
		case b >= 0xE0: // mostly Chinese, Japanese and Korean
			weights[b] = 80
		case b >= 0xC0:
			weights[b] = 50
		}
	}
	return weights
}()
