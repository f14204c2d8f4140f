copyproof_library(explain)
target_link_libraries(copyproof_explain PUBLIC copyproof::reference copyproof::verifier)
