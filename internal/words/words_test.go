package words

import "testing"

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{Count(1, "probe"), "1 probe"}, {Count(12500, "probe"), "12,500 probes"}, {List([]string{"a", "b", "c"}, "or"), "a, b or c"},
		{Number(1.25), "1.25"}, {Number(81.25001), "81.3"}, {Number(40000), "40,000"}, {Number(0.00001), "0.00001"},
		{Percent(0), "0%"}, {Percent(0.0004), "<0.1%"}, {Percent(0.0566), "5.7%"}, {Percent(0.42), "42%"}, {Percent(0.996), ">99%"}, {Percent(1), "100%"},
		{Capitalised(""), ""}, {Capitalised("it is"), "It is"}, {Indented("Some:", []string{"a", "b"}), "Some:\n  a\n  b"}, {Indented("None:", nil), ""},
		{ForShell("3=/a"), "3=/a"}, {ForShell("it's $x"), `'it'\''s $x'`}, {ForShell(""), "''"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
