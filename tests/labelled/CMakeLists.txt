find_package(nlohmann_json REQUIRED)

add_executable(labelled labelled.cc)
target_link_libraries(labelled PRIVATE copyproof::formats copyproof::reference copyproof::verifier fmt::fmt
                                       nlohmann_json::nlohmann_json)
copyproof_warnings(labelled)

# Pipes the graphs through sed, and then judges them.
set(judge [[xz -dc "$1" | sed -n "$2" | "$3"]] sh ${PROJECT_SOURCE_DIR}/corpus/labelled/graphs.jsonl.xz)
string(REPLACE graphs.jsonl wider.jsonl judge_wider "${judge}")
add_test(NAME Labelled.EveryTenthGraph COMMAND sh -c ${judge} 1~10p $<TARGET_FILE:labelled>)
add_test(NAME Labelled.EveryTenthWiderGraph COMMAND sh -c ${judge_wider} 1~10p $<TARGET_FILE:labelled>)
add_test(NAME Labelled.NoticesAWrongLabel COMMAND sh -c ${judge} "1s/:\\[\\]/:[\"read\"]/p" $<TARGET_FILE:labelled>)
set_tests_properties(Labelled.NoticesAWrongLabel PROPERTIES PASS_REGULAR_EXPRESSION "is proved, and labelled unsafe")
