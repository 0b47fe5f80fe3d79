#include "lab.h"

int plugin_add(int a, int b) { return lab_add(a, b); }
const char plugin_text[] = "plugin";

#ifdef UNRESOLVED
int plugin_absent(void) { return lab_absent(); }
#endif
