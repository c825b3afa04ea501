oned_test(layer_list_test SOURCES layer_list_test.cpp USES oned_caffe oned_keras oned_tensorflow)
