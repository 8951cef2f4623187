// Numbers as text, the same in every locale.
#ifndef DATA_NUMBER_H
#define DATA_NUMBER_H

#include <stdbool.h>

typedef struct {
    double value;     // correctly rounded; infinite if it is too large
    char mark;        // the decimal mark: '.', ',' or none
    bool may_be_1000; // like 1,234, where the mark could separate thousands instead
} Number;

// Takes the whole text: a sign, digits with either mark, and an exponent after E or Fortran's D.
bool number_parse(const char *text, Number *number);

typedef struct {
    char text[32];
} NumberText;

NumberText number_rounded(double value, int digits);

// Text that reads back as the same value.
NumberText number_exact(double value);

double round_to_digits(double value, int digits);

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

// <ctype.h> follows the locale.
static inline char lower_case(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bool is_letter(char c) {
    return lower_case(c) >= 'a' && lower_case(c) <= 'z';
}

#endif
