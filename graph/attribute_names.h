// The attributes that formats carry into `Node::attributes` and `Body::attributes`.
#pragma once

#include <array>
#include <string_view>

namespace copyproof::attr {

inline constexpr std::string_view kContinuousInput = "continuous_input";
inline constexpr std::string_view kContinuousOutput = "continuous_output";
inline constexpr std::string_view kNoPaddingContinuousInput = "_no_padding_continuous_input";
inline constexpr std::string_view kNoPaddingContinuousOutput = "_no_padding_continuous_output";
inline constexpr std::string_view kOutputReuseInput = "_output_reuse_input";
inline constexpr std::string_view kNoTask = "_no_task";
inline constexpr std::string_view kInputMemoryType = "_input_memory_type";
inline constexpr std::string_view kOutputMemoryType = "_output_memory_type";
inline constexpr std::string_view kKernelLibrary = "_ge_attr_op_kernel_lib_name";
inline constexpr std::string_view kOriginalType = "original_type";
inline constexpr std::string_view kUnknownShape = "_is_unknown_shape";
inline constexpr std::string_view kRefVarSource = "ref_var_src_var_name";
inline constexpr std::string_view kNextIterationNode = "_next_iteration_node";
inline constexpr std::string_view kReference = "reference";           // Some result is an operand's buffer.
inline constexpr std::string_view kFxTensorName = "_fx_tensor_name";  // What PyTorch calls the result.
// Ours, not GE's: a front end did not understand the node. The text is a clause, such as "has a second Data".
inline constexpr std::string_view kBeyondModel = "_beyond_model";

inline constexpr std::array kOfNodes = {kContinuousInput,
                                        kContinuousOutput,
                                        kNoPaddingContinuousInput,
                                        kNoPaddingContinuousOutput,
                                        kOutputReuseInput,
                                        kNoTask,
                                        kInputMemoryType,
                                        kOutputMemoryType,
                                        kKernelLibrary,
                                        kOriginalType,
                                        kUnknownShape,
                                        kRefVarSource,
                                        kNextIterationNode,
                                        kReference,
                                        kFxTensorName,
                                        kBeyondModel};

inline constexpr std::string_view kDynamicGraph = "_graph_unknown_flag";
inline constexpr std::string_view kDynamicPartitioned = "_dynamic_shape_partitioned";
inline constexpr std::string_view kSingleOperator = "_single_op_scene";

inline constexpr std::array kOfBodies = {kDynamicGraph, kDynamicPartitioned, kSingleOperator};

}  // namespace copyproof::attr
