package sample

// networks are the ranges that RFC 5737 reserves for documentation.
var networks = []string{"192.0.2.", "198.51.100.", "203.0.113."}

const hostsPerNetwork = 254

// A route is one kind of request. In its path, and in a referrer, # stands for
// a number, $ for a word and * for a random token.
type route struct {
	method, path string
	size         int // of the average response
}

// Routes, referrers, words and statuses are listed with the most frequent first.
var (
	routes = []route{
		{"GET", "/products/#", 24_000},
		{"GET", "/", 31_000},
		{"GET", "/img/$/#.jpg", 90_000},
		{"GET", "/api/v1/stock/#", 180},
		{"GET", "/search?q=$+$", 18_000},
		{"GET", "/category/$", 42_000},
		{"GET", "/static/app.js", 140_000},
		{"POST", "/api/v1/cart/*", 640},
		{"GET", "/static/site.css", 36_000},
		{"GET", "/orders/#?s=*", 9_000},
		{"POST", "/login", 1_200},
		{"GET", "/favicon.ico", 4_000},
		{"POST", "/checkout", 5_500},
		{"PUT", "/api/v1/users/#", 420},
		{"DELETE", "/api/v1/cart/*", 60},
		{"GET", "/robots.txt", 120},
	}
	referrers = []string{
		"-",
		"https://example.com/products/#",
		"https://example.com/",
		"-",
		"https://example.com/search?q=$",
		"https://example.com/category/$",
		"https://example.org/?q=$",
	}
	words = []string{
		"shoes", "coffee", "lamp", "books", "garden", "desk", "kettle", "jacket", "toys", "bike",
		"blue", "wool", "camera", "tent", "chair", "steel", "gift", "kitchen", "socks", "oak",
		"paint", "radio", "scarf", "tools", "watch", "mirror", "pillow", "tea", "rug", "vase",
	}
	serverErrors = []int{500, 502, 503, 504}
	clientErrors = []int{404, 403, 401, 400, 429}
)

var userAgents = []string{
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36",
	"ShopApp/4.12.0 (iPhone; iOS 18.1)",
	"Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
	"okhttp/4.12.0",
	"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/18.1 Safari/605.1.15",
	"ShopApp/4.11.3 (Android 14; Pixel 8)",
	"curl/8.5.0",
	"Mozilla/5.0 (Android 14; Mobile; rv:132.0) Gecko/132.0 Firefox/132.0",
	"python-requests/2.32.3",
	"Mozilla/5.0 (compatible; ExampleBot/2.1; +https://example.net/bot)",
	"Dalvik/2.1.0 (Linux; U; Android 13; SM-A536B Build/TP1A.220624.014)",
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:128.0) Gecko/20100101 Firefox/128.0",
	"Go-http-client/1.1",
}
