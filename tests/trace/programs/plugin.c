#include "lab.h"

int plugin_add(int a, int b) { return lab_add(a, b); }
