jobwarden_layer(measure SOURCES coroner.cpp culprits.cpp ledger.cpp occupancy.cpp USES model)
