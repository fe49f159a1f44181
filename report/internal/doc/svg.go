package doc

// A plot's X coordinates are percentages and its Y coordinates pixels. It then
// fills any width while its text and markers keep their size.

const markerShapes = `<svg class="shapes" aria-hidden="true"><defs>
<circle id="dot" r="2.4"/>
<path id="cross" d="M-3-3 3 3M-3 3 3-3" stroke-width="1.5"/>
<path id="square" d="M-3-3H3V3H-3Z" fill="none" stroke-width="1.3"/>
<path id="diamond" d="M0-6 6 0 0 6-6 0Z" stroke="none"/>
<path id="down" d="M-5-4H5L0 5Z" stroke="none"/>
<path id="up" d="M-4 4H4L0-4Z" fill="none" stroke-width="1.5"/>
</defs></svg>
`

func (c Plot) x(value float64) float64 { return 100 * c.X.place(value) }

func (c Plot) y(value float64) float64 { return float64(c.Height) * (1 - c.Y.place(value)) }

func (p *page) plot(c Plot) {
	p.printf(`<figure><figcaption>%s</figcaption><div class="plot"><svg role="img" aria-label="%s" width="100%%" height="%d">`,
		c.Title, c.Title, c.Height)
	p.bands(c)
	for _, tick := range c.Y.Ticks {
		y := c.y(tick.At)
		p.printf(`<line class="gridline" x2="100%%" y1="%.1f" y2="%.1f"/><text class="y" x="-7" y="%.1f">%s</text>`, y, y, y+4, tick.Label)
	}
	for _, tick := range c.X.Ticks {
		x := c.x(tick.At)
		p.printf(`<line class="gridline" x1="%.2f%%" x2="%.2f%%" y1="%d" y2="%d"/><text class="x" x="%.2f%%" y="%d">%s</text>`,
			x, x, c.Height, c.Height+4, x, c.Height+17, tick.Label)
	}
	for _, series := range c.Series {
		p.series(c, series)
	}
	p.rules(c)
	p.printf("</svg></div>")
	p.key(c)
	p.printf("</figure>")
}

func (p *page) rules(c Plot) {
	x, anchor := "0.5%", "start"
	if c.RulesRight {
		x, anchor = "100%", "end"
	}
	for i, rule := range c.Rules {
		y := c.y(rule.At)
		// Rules can lie close together, so their labels take turns below and above.
		baseline := y - 5
		if i%2 == 0 && (len(c.Rules) > 1 || c.RulesRight) {
			baseline = y + 14
		}
		p.printf(`<line class="limit" x2="100%%" y1="%.1f" y2="%.1f"/><text class="limit" x="%s" y="%.1f" text-anchor="%s">%s</text>`,
			y, y, x, baseline, anchor, rule.Label)
	}
}

func (p *page) bands(c Plot) {
	// The widths of a plot on a phone and on a desktop, and of a letter, in pixels.
	const narrow, wide, letter = 250, 720, 6.5
	for i, band := range c.Bands {
		from, to := c.x(band.From), c.x(band.To)
		p.printf(`<rect class="band%d" x="%.2f%%" width="%.2f%%" height="100%%"><title>%s</title></rect>`,
			i%2, from, max(to-from, 0), band.Label)
		needs := 100 * letter * float64(Width(band.Label))
		switch {
		case (to-from)*narrow >= needs:
			p.printf(`<text class="x" x="%.2f%%" y="-7">%s</text>`, (from+to)/2, band.Label)
		case (to-from)*wide >= needs:
			p.printf(`<text class="x wide" x="%.2f%%" y="-7">%s</text>`, (from+to)/2, band.Label)
		}
	}
}

func (p *page) series(c Plot, s Series) {
	points := thin(s.Points, c.X)
	// A handful of dots is easily overlooked, so they get an outline.
	outline := 0
	if len(points) < 20 {
		outline = 3
	}
	p.printf("\n"+`<g class="series %s" stroke-width="%d">`, s.Tone, outline)
	if s.Shape.isLine() {
		// A polyline takes no percentages, so it gets a stretched coordinate system.
		p.printf(`<svg viewBox="0 0 100 %d" preserveAspectRatio="none"><polyline class="%s" points="`, c.Height, s.Shape)
		for _, point := range points {
			p.printf("%.2f,%.1f ", c.x(point.X), c.y(point.Y))
		}
		p.printf(`"/></svg></g>`)
		return
	}
	for _, point := range points {
		x, y := c.x(point.X), c.y(point.Y)
		if s.Moments {
			y = 7
			p.printf(`<line class="moment" x1="%.2f%%" x2="%.2f%%" y1="12" y2="100%%"/>`, x, x)
		}
		p.printf(`<use href="#%s" x="%.2f%%" y="%.1f"/>`, s.Shape, x, y)
	}
	p.printf("</g>")
}

func (p *page) key(c Plot) {
	p.printf(`<p class="key">`)
	for _, s := range c.Series {
		if len(s.Points) == 0 {
			continue
		}
		if s.Shape.isLine() {
			p.printf(`<span><svg class="series %s" width="24" height="12" aria-hidden="true"><polyline class="%s" points="0,6 24,6"/>`, s.Tone, s.Shape)
		} else {
			p.printf(`<span><svg class="series %s" width="12" height="12" aria-hidden="true"><use href="#%s" x="6" y="6"/>`, s.Tone, s.Shape)
		}
		p.printf("</svg> %s</span> ", s.Name)
	}
	p.printf(`<span class="axis">%s</span></p>`, c.X.Title)
}
