/* Thread-local variables. The compiler's options give FIRST and the model of access. */

__thread long number = FIRST;
__thread long zero;
__thread long set_by_constructor = FIRST;

static long number_in_constructor;

__attribute__((constructor)) static void construct(void) {
    number_in_constructor = number;
    set_by_constructor += 1;
}

long replace_number(long value) {
    long old = number;
    number = value;
    return old;
}

long replace_zero(long value) {
    long old = zero;
    zero = value;
    return old;
}

long get_number_in_constructor(long unused) { return number_in_constructor; }

long get_set_by_constructor(long unused) { return set_by_constructor; }
