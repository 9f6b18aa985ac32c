package producer

// Requests returns how many requests are being sent or wait for their answers.
func (p *Producer) Requests() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := 0
	for _, l := range p.links {
		n += l.inFlight
	}
	return n
}
