# Checks that read_order() takes a spec however it is typed. Run with cmake -P.
include("${CMAKE_CURRENT_LIST_DIR}/read_inputs.cmake")

function(expect_order expected text)
  file(WRITE spelling.toml "${text}")
  read_order(spelling.toml got)
  file(REMOVE spelling.toml)
  set(got "${got_lanes}-${got_multiply_add}-${got_horizontal_sum}-${got_tail}")
  if(NOT got STREQUAL expected)
    message(FATAL_ERROR "read ${got}, not ${expected}, from:\n${text}")
  endif()
endfunction()

string(ASCII 239 187 191 byte_order_mark)
expect_order(16-separate-pairwise-descending
  "${byte_order_mark}lanes=16\r\nmultiply_add='Separate'\r\nhorizontal_sum='PAIRWISE'\r\ntail='descending'")
expect_order(4-fused-sequential-ascending [=[
# lanes = 8; tail = "descending" [
  tail	=	"ascending"   # not 'descending'
"lanes" = +4#lanes = 16
'multiply_add' = """fused"""
horizontal_sum = '''sequential'''
]=])
expect_order(16-fused-halving-ascending [=[
tiles = [
  "4x2", # lanes = 4
]
lanes = 0x1_0
multiply_add = "fused"
horizontal_sum = "halving"
tail = "ascending"
]=])
