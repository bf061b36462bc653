stoker_add_module(glog module.c sink.cc)
