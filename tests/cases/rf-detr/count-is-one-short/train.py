from rfdetr import RFDETRNano

model = RFDETRNano(num_classes=2)
model.train(dataset_dir="site", epochs=20, batch_size=4)
