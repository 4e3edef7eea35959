#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "layout/flexible_op.h"
#include "layout/min_cut.h"
#include "layout/rearrangement.h"
#include "tflpipe/pass.h"

namespace tflpipe::optimize {

/// The best way for some operators of a region to adopt one layout, what it saves, and the edit itself.
/// Each tensor needs one conversion for all readers that want the other layout, and a conversion merges with the chain
/// of views that it meets. So the cost is a sum of penalties, and a minimum cut finds the least.
class LayoutChange {
 public:
  /// `region` is in the order of execution, and must outlive this.
  LayoutChange(std::span<const FlexibleOp> region, Layout layout);

  /// The cost of the views around the region, as it is and as it would be.
  Cost before() const { return before_; }
  Cost after() const { return after_; }
  void apply(PassContext& context);

 private:
  struct Reader {
    int member;
    int input;
  };
  /// The members that read one tensor, and would want it in one layout.
  struct Demand {
    Tensor tensor;
    Layout layout;
    std::vector<Reader> readers;
  };
  /// A chain of views that starts at a member's result.
  struct Exit {
    int member;
    int output;
    std::vector<Op> views;
    /// From the result in the new layout to the chain's end.
    Rearrangement rest;
  };

  void find_demands();
  void price_demand(const Demand& demand);
  void price_result(int member, int output);
  int member_writing(Tensor tensor) const;
  bool is_direct(const Demand& demand) const;
  Rearrangement way_there(const Demand& demand, std::span<const Op> views) const;
  std::vector<Op> views_merged_into(const Demand& demand) const;
  Tensor supply(const Builder& builder, const Demand& demand, std::span<const Op> copies) const;

  Layout layout_;
  std::vector<const FlexibleOp*> members_;
  std::unordered_map<Op, int> member_of_;
  std::vector<Demand> demands_;
  std::unordered_multimap<Tensor, int> demands_on_;
  std::vector<Exit> exits_;
  std::vector<Penalty> penalties_;
  Choice choice_;
  Cost before_;
  Cost after_;
};

}  // namespace tflpipe::optimize
