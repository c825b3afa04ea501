oned_test(base_test SOURCES base_test.cpp cores_test.cpp USES oned_digest)
