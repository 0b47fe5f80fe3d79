// A subscriber sees each call enter and exit, with its arguments and its result.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "miniblas_trace.h"

#define CHECK(condition)                                                   \
  if (!(condition)) {                                                      \
    std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);   \
    std::exit(1);                                                          \
  }

namespace {

std::vector<mb_trace_call_t> seen;

void Keep(const mb_trace_call_t* call, void* calls) {
  static_cast<std::vector<mb_trace_call_t>*>(calls)->push_back(*call);
}

const mb_trace_subscriber_t keeper = {Keep, &seen};

std::string Text(const mb_trace_call_t& call) {
  char text[256];
  mb_trace_format(text, sizeof text, &call);
  return text;
}

void EnterAndExitCarryTheArguments() {
  const float x[] = {1, 2, 3};
  float y[] = {10, 0, 20, 0, 30};
  mb_trace_subscribe(&keeper);
  CHECK(mb_saxpy(3, 0.5f, x, 1, y, 2) == MB_SUCCESS && y[4] == 31.5f);
  CHECK(seen.size() == 2);
  for (const mb_trace_call_t& call : seen) {
    const auto& args = call.args.mb_saxpy;
    CHECK(call.id == MB_API_ID_mb_saxpy && call.correlation_id == seen[0].correlation_id);
    CHECK(args.n == 3 && args.alpha == 0.5f && args.x == x && args.incx == 1);
    CHECK(args.y == y && args.incy == 2);
  }
  CHECK(seen[0].phase == MB_TRACE_ENTER && !seen[0].has_result);
  CHECK(seen[1].phase == MB_TRACE_EXIT && seen[1].has_result);
  CHECK(seen[1].result.mb_saxpy == MB_SUCCESS);
}

void AnEarlyReturnIsSeenAndPrinted() {
  seen.clear();
  mb_sgemv(MB_OP_TRANSPOSE, 4, 2, 0.1f, nullptr, 3, nullptr, 1, 0, nullptr, 1);
  CHECK(seen.size() == 2);
  CHECK(Text(seen[1]) ==
        "mb_sgemv(trans=MB_OP_TRANSPOSE, m=4, n=2, alpha=0.1, a=NULL, lda=3, x=NULL, incx=1, "
        "beta=0, y=NULL, incy=1) = MB_INVALID_SIZE");
}

void OnlySubscribedFunctionsAreSeen() {
  seen.clear();
  mb_trace_subscribe(nullptr);
  mb_trace_subscribe_to(MB_API_ID_mb_sdot, &keeper);
  float x[] = {1, 2}, result = 0;
  mb_sscal(2, 2, x, 1);
  mb_sdot(2, x, 1, x, 1, &result);
  CHECK(seen.size() == 2 && std::string(mb_trace_name(seen[0].id)) == "mb_sdot");
  CHECK(*seen[1].args.mb_sdot.result == 20);
}

}  // namespace

int main() {
  EnterAndExitCarryTheArguments();
  AnEarlyReturnIsSeenAndPrinted();
  OnlySubscribedFunctionsAreSeen();
}
