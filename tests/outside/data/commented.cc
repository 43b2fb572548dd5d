// A line comment with "quotes", 'apostrophes' and /* an opener
#include <vector>

/* A block comment
 * over // three lines, with a " and a ' and stars ***/
int half(int x) { return x / 2 /**/ + x /* / */ / 3; }  /*/ still a comment */

// A spliced comment \
   that goes on here
const char* text = "a \"quoted\" // not a comment /* nor this */ \\";
const char* spliced = "one \
two";
char quote = '\'', backslash = '\\', slash = '/', double_quote = '"';

long big = 1'000'000 + 0xFF'FFul + 0b1'0;
double small = 1.5e-3 + 2.E+7f + 0x1p-4 - 3 + e-1;
int café = a->b <<= c /= d, $dollar_1 = x>>y&&!z;
template <class... T> auto f(T... t) -> decltype(::g(t...));
#define TWICE(x) ((x) ## 2) // trailing
