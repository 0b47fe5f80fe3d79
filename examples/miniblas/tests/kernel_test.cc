// Calls a kernel as a framework does: by name, cast to the signature that its operator's schema implies.
#include <variant>

#include "miniblas/framework.h"
#include "paddle/fluid/operators/ops_extra_info.h"

int main() {
  using phi::DenseTensor;
  using Axpy = void (*)(const phi::CPUContext&, const DenseTensor&, const DenseTensor&, float, DenseTensor*);
  auto axpy = reinterpret_cast<Axpy>(phi::Registry().at({"axpy", "CPU", typeid(double)}));
  double x[] = {1, 2}, y[] = {10, 20}, sum[2];
  DenseTensor out{sum, 2};
  axpy({}, {x, 2}, {y, 2}, 3.0f, &out);

  paddle::operators::ExtraInfoUtils extra;
  std::string algorithm = std::get<std::string>(extra.g_extra_attrs_map_.at("mv").at("algorithm"));
  return sum[0] == 13 && sum[1] == 26 && algorithm == "row per thread" ? 0 : 1;
}
